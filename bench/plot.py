"""Draws the workload rows of a race as bars: plot.py RACE.json PLOT.svg. It needs matplotlib."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path, help="from race.py --json")
    parser.add_argument("plot", type=Path)
    parser.add_argument("--machine", required=True, help="the processor and its cores")
    args = parser.parse_args()

    table = json.loads(args.record.read_text())["workloads"]
    ratios = sorted((row["ratio"], name) for name, row in table["rows"].items())
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7.5, 4.8), layout="constrained")
    bars = axes.barh([name for _, name in ratios], [ratio for ratio, _ in ratios])
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Times as fast as the faster peer")
    axes.set_title(f"{args.machine}: geometric mean {table['geomean']:.2f}")
    figure.savefig(args.plot)


if __name__ == "__main__":
    main()
