import subprocess
import sys

from app.service.admin.verify import verify
from tests.support.events import classroom
from tests.support.running import ADMIN_KEY

SETTINGS = """
# A schema cannot hold rules such as "a review needs a result" or "at most 24 hours ahead".
[checks]
positive_data_acceptance.enabled = false

# With `partial`, a bad event is reported in a successful answer.
[[operations]]
include-operation-id = "record_batch"
checks.negative_data_rejection.enabled = false
"""


def test_generated_requests_meet_the_openapi_document(fresh_api, service, tmp_path):
    fresh_api.record_all(classroom(users=2))
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{fresh_api.base_url}/openapi.json"),
        *("--header", f"Authorization: Bearer {ADMIN_KEY}"),
        *("--phases", "examples,coverage,fuzzing"),
        *("--max-examples", "10", "--seed", "1", "--generation-database", "none", "--no-color"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
    assert verify(service).differing_users == []
