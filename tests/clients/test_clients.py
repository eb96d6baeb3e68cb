import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import lacking
from tests.support.running import ADMIN_KEY

HERE = Path(__file__).parent

pytestmark = pytest.mark.parametrize("api", ["sqlite"], indirect=True)


def run(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=300, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_generated_typescript_client_completes_the_main_flow(api, user, tmp_path):
    npm = shutil.which("npm") or lacking("install Node.js and npm")
    folder = shutil.copytree(HERE / "typescript", tmp_path / "client")
    (folder / "openapi.json").write_text(api.get("/openapi.json").text)
    run(npm, "install", "--ignore-scripts", "--no-audit", "--prefer-offline", cwd=folder)
    run(npm, "run", "build", cwd=folder)
    found = json.loads(run("node", "flow.js", str(api.base_url), ADMIN_KEY, user, cwd=folder))
    assert (
        found["due_times"] == [api.read("/v1/next-review", user=user, item="la-mer")["due_at"]] * 2
    )
    assert found["recalls"] == [pytest.approx(found["recalls"][0])] * 3
    assert found["refused_field"] == "result"


def test_every_request_body_has_an_example_that_the_server_accepts(api):
    document = api.read("/openapi.json")
    names = []
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            names.append(operation["operationId"])
            if body := operation.get("requestBody"):
                example = body["content"]["application/json"]["example"]
                query = {
                    p["name"]: p["example"]
                    for p in operation.get("parameters", [])
                    if p["required"]
                }
                address = path.format(**query)
                query = {name: value for name, value in query.items() if f"{{{name}}}" not in path}
                assert api.request(method, address, params=query, json=example).is_success, path
    assert sorted(names) == (HERE / "operation_ids.txt").read_text().split()
