"""Checks Tenon on random kernels: PYTHONPATH=tests python3 -m random_kernels COMMAND ..."""

import argparse
import os
import re
import sys
from pathlib import Path

from .case import NO_DENORMALS, Case
from .compare import Jury, batches, report, settings_for
from .drivers import Peer
from .kernel import Kernel


def seed_range(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def parse_settings(words):
    return dict(word.split("=", 1) for word in words)


def show(args):
    for seed in args.seeds:
        print(Kernel(seed).case())
    return 0


def precompute(args):
    for peer in args.peers:
        with peer:
            for seeds in batches(args.seeds):
                peer.digests([Kernel(seed).case() for seed in seeds])
    return 0


def run(args):
    failures, signatures = 0, set()
    with Jury(args.driver, args.peers) as jury:
        for seeds in batches(args.seeds):
            settings = settings_for(seeds[0]) | parse_settings(args.set)
            cases = [Kernel(seed).case() for seed in seeds]
            for seed, case, failure in zip(seeds, cases, jury.check(cases, settings), strict=True):
                if not failure:
                    continue
                failures += 1
                print(f"seed {seed} {settings}: {': '.join(failure.signature)}", flush=True)
                if failure.signature in signatures:
                    continue
                if failure.kind != "wrong":  # Nothing tells wrong results' causes apart.
                    signatures.add(failure.signature)
                if args.shrink:
                    case, failure = jury.shrink(seed, settings, failure)
                if args.save:
                    (args.save / f"seed{seed}.cl").write_text(report(case, settings, failure))
                else:
                    print(report(case, settings, failure) if args.shrink else failure, flush=True)
            if failures >= args.max_failures:
                break
    count = seeds[-1] + 1 - args.seeds[0]
    print(
        f"{count} kernels: {failures} failed, {jury.vectorised} ran vectorised, "
        f"{jury.confirmed} confirmed by a peer"
    )
    return int(failures > 0)


def replay(args):
    failures = 0
    with Jury(args.driver, args.peers) as jury:
        for file in args.files:
            text = file.read_text()
            recorded = "".join(re.findall(r"^// settings:(.*)", text, re.MULTILINE))
            settings = parse_settings(recorded.split() + args.set)
            (failure,) = jury.check([Case.parse(text)], settings)
            print(f"{file}: {failure or 'right'}")
            failures += bool(failure)
    return int(failures > 0)


def main():
    parser = argparse.ArgumentParser(prog="random_kernels", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(function, summary):
        subparser = commands.add_parser(function.__name__, help=summary, description=summary)
        subparser.set_defaults(function=function, peer=[], digests=None, no_denormals=False)
        add = subparser.add_argument
        if function is replay:
            add("files", nargs="+", type=Path)
        else:
            add("seeds", type=seed_range, metavar="SEED|FIRST:END")
        if function is not show:
            add("--peer", action="append", metavar="LIBRARY", help="an ICD; more break ties")
            either = subparser.add_mutually_exclusive_group().add_argument
            either("--digests", type=Path, metavar="FILE", help="keeps the peers' results")
            either("--no-denormals", action="store_true", help="for a device that flushes them")
        if function in (run, replay):
            built = Path(__file__).resolve().parents[2] / "build/libtenon.so"
            add("--driver", type=lambda path: Path(path).absolute(), default=built)
            add("--set", action="append", default=[], metavar="NAME=VALUE", help="when vectorised")
        return add

    command(show, "print kernels")
    command(precompute, "fill the --digests file")
    command(replay, "run saved failures again, edited or not")
    add = command(run, "compare kernels vectorised, at width 1 and on the peers")
    add("--shrink", action="store_true", help="simplify each distinct failure")
    add("--save", type=Path, metavar="FOLDER", help="write each distinct failure there")
    add("--max-failures", type=int, default=50, help="stop after the batch that reaches this")

    args = parser.parse_args()
    if args.no_denormals:
        os.environ[NO_DENORMALS] = "1"
    args.peers = [Peer(library, args.digests) for library in args.peer]
    return args.function(args)


if __name__ == "__main__":
    sys.exit(main())
