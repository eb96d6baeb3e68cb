"""Many clients through PgBouncer, while one of two replicas is frozen and thawed.

python -m benchmarks.soak
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.pooler import pooled
from tests.support.postgres import Cluster, find_programs
from tests.support.running import Command
from tests.support.soak import soak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=80)
    parser.add_argument("--sessions", type=int, default=20, help="in PgBouncer's pool")
    parser.add_argument("--freezes", type=int, default=4)
    parser.add_argument("--frozen-seconds", type=float, default=20)
    options = parser.parse_args()
    cluster = Cluster(find_programs())
    try:
        with TemporaryDirectory() as folder, pooled(cluster, options.sessions) as url:
            recall, sizes = Command(url, Path(folder)), (options.clients, options.freezes)
            print(soak(recall, cluster.url, *sizes, options.frozen_seconds, ("--workers", 3)))
    finally:
        cluster.remove()


if __name__ == "__main__":
    main()
