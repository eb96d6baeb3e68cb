"""Every command that goes through the whole log, and then every route, on stores of each size.

python -m benchmarks.scale --events 100000 10000000
"""

import argparse

from benchmarks.routes import time_routes
from benchmarks.workload import DATABASES, cost_of, empty_recall, write_log

COMMANDS = {
    "fit": ["fit", "--no-activate"],
    "activate": ["models", "activate", "2"],  # after `fit`
    "verify": ["verify"],
    "export": ["export", "out.csv"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--then", nargs="*", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--routes", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    with empty_recall("sqlite") as recall:  # so that compiling is not timed
        recall("import", write_log(recall.folder / "log.csv", 1000))
        if "fit" in options.then:
            recall("fit")
    for database in options.databases:
        for events in options.events:
            with empty_recall(database) as recall:
                log = write_log(recall.folder / "log.csv", events)
                steps = {"import": ["import", log]} | {n: COMMANDS[n] for n in options.then}
                for name, arguments in steps.items():
                    seconds, cpu_seconds, megabytes = cost_of(recall, *arguments)
                    print(
                        f"{database:10} {events:>10,} {name:8} {seconds:6.1f} s"
                        f" ({cpu_seconds:5.1f} s CPU) {events / seconds:>8,.0f} events/s"
                        f" {megabytes:6,.0f} MB",
                        flush=True,
                    )
                if options.routes:
                    time_routes(recall)


if __name__ == "__main__":
    main()
