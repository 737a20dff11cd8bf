"""OpenCV's filters on a full-HD picture, checked against its own CPU code."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from programs.job import Job, serve
from spec import Rng

# name: (channels, the call on a source and a destination)
FILTERS: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "gaussian": (3, lambda picture, out: cv2.GaussianBlur(picture, (7, 7), 1.5, dst=out)),
    "sobel": (1, lambda picture, out: cv2.Sobel(picture, cv2.CV_16S, 1, 0, dst=out)),
    "median": (1, lambda picture, out: cv2.medianBlur(picture, 5, dst=out)),
    "bilateral": (1, lambda picture, out: cv2.bilateralFilter(picture, 7, 40, 3, dst=out)),
    "erode": (1, lambda picture, out: cv2.erode(picture, np.ones((5, 5), np.uint8), dst=out)),
}


def make(name: str, rng: Rng) -> Job:
    # By default OpenCV passes over CPU devices, and falls back on its own code after an error.
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":CPU:0")
    os.environ["OPENCV_OPENCL_RAISE_ERROR"] = "1"
    cv2.setNumThreads(0)
    if not cv2.ocl.useOpenCL():
        raise RuntimeError("OpenCV finds no OpenCL device")
    channels, apply = FILTERS[name]
    picture = rng.integers(256, size=(1080, 1920, channels), dtype=np.uint8)
    expected = apply(picture, None)
    source, result = cv2.UMat(picture), cv2.UMat(np.zeros_like(expected))

    def run() -> None:
        apply(source, result)
        cv2.ocl.finish()

    return Job(run, result.get, expected, atol=1)


if __name__ == "__main__":
    serve(make)
