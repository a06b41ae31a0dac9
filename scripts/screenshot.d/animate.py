"""Joins pictures into a GIF that loops: animate.py OUT.gif [PICTURE MILLISECONDS]..."""

import sys

from PIL import Image  # type: ignore[import-not-found, unused-ignore]


def main(output: str, *frames: str) -> None:
    first, *others = (Image.open(path).convert("RGB") for path in frames[::2])
    durations = [int(milliseconds) for milliseconds in frames[1::2]]
    first.save(output, save_all=True, append_images=others, duration=durations, loop=0, optimize=True)


main(*sys.argv[1:])
