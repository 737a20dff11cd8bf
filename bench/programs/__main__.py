"""The command line, and the order of turns."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence

import programs
import report
from contender import recording, turn_order
from outcome import Cell, Row
from programs.measure import ROWS, Driver
from race import parse_with_icds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("programs", description=programs.__doc__)
    add = parser.add_argument
    add("--only", default="", metavar="A,B", help="the rows whose names start so")
    add("--rounds", type=int, default=1, help="processes for each ICD and row (default: 1)")
    add("--seconds", type=float, default=1, help="of warm-up, and then of samples (default: 1)")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="for one process")
    args = parse_with_icds(parser)

    if min(args.rounds, args.seconds, args.timeout) <= 0:
        parser.error("--rounds, --seconds and --timeout must be positive")
    prefixes = tuple(args.only.split(","))
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in ROWS):
            parser.error(f"no row starts with {prefix}; there are {', '.join(ROWS)}")
    args.only = [name for name in ROWS if name.startswith(prefixes)]
    return args


def measure_rows(names: Sequence[str], drivers: Sequence[Driver], rounds: int) -> Iterator[Row]:
    for name in names:
        row = Row(name, [Cell() for _ in drivers])
        for index in turn_order(len(drivers), rounds):
            cell = row.cells[index]
            if not cell.failure:
                with recording(cell):
                    cell.samples += ROWS[name](drivers[index])
        yield row


def main() -> int:
    args = parse_arguments()
    names = [name for name, _ in args.icd]
    drivers = []
    for name, library in args.icd:
        settings = {variable: value for owner, variable, value in args.set if owner == name}
        environment = os.environ | {"OCL_ICD_VENDORS": library} | settings
        drivers.append(Driver(environment, args.seconds, args.timeout))
    rows = report.print_table("programs (ms)", names, measure_rows(args.only, drivers, args.rounds))
    report.print_failures(names, rows)
    print(f"\n{report.format_summary(rows)}")
    if args.json:
        record = {"icds": dict(args.icd), "programs": report.table_record(names, rows)}
        args.json.write_text(json.dumps(record, indent=1) + "\n")
    return int(any(row.cells[0].failure for row in rows))


if __name__ == "__main__":
    sys.exit(main())
