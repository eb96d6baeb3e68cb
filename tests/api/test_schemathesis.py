import subprocess
import sys

from app.service.sweep import verify
from tests.support.events import classroom
from tests.support.running import ADMIN_KEY

# An OpenAPI schema cannot state rules that join fields, such as "a review needs a result", and
# this API takes an integer for a name or "1" for a number on purpose. An undo may come first.
INAPPLICABLE = "positive_data_acceptance,negative_data_rejection"


def test_generated_requests_meet_the_openapi_document(fresh_api, service, tmp_path):
    fresh_api.record_all(classroom(users=2))
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{fresh_api.base_url}/openapi.json"),
        *("--header", f"Authorization: Bearer {ADMIN_KEY}", "--checks", "all"),
        *("--exclude-checks", INAPPLICABLE, "--phases", "examples,coverage,fuzzing"),
        *("--max-examples", "10", "--seed", "1", "--generation-database", "none", "--no-color"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert verify(service).differing_users == []
