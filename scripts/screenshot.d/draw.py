"""Draws `tmux capture-pane -e -p` output as a PNG: draw.py dark|light OUT.png < CAPTURE."""

import re
import sys
import unicodedata

from PIL import Image, ImageColor, ImageDraw, ImageFont

# Background, text, then black, red, green, yellow, blue, magenta, cyan and white.
THEMES = {
    "dark": "1a1b26 c8d0f0 414868 f7768e 9ece6a e0af68 7aa2f7 bb9af7 7dcfff a9b1d6",
    "light": "ffffff 24292f 24292f cf222e 116329 9a6700 0969da 8250df 1b7c83 6e7781",
}
WIDTH, HEIGHT, MARGIN = 12, 24, 20
ATTRIBUTES = {1: "bold", 2: "dim", 4: "underline", 7: "reverse"}
ENDS = {22: ["bold", "dim"], 24: ["underline"], 27: ["reverse"], 39: ["fg"], 49: ["bg"]}


def apply(style, parameters, palette):
    codes = iter(int(code or 0) for code in parameters.split(";"))
    for code in codes:
        layer = "bg" if code // 10 in (4, 10) else "fg"
        if code == 0:
            style.clear()
        elif code in ATTRIBUTES:
            style[ATTRIBUTES[code]] = True
        elif code in ENDS:
            for key in ENDS[code]:
                style.pop(key, None)
        elif code in (38, 48):
            indexed = next(codes) == 5
            style[layer] = palette[next(codes) % 8] if indexed else (next(codes), next(codes), next(codes))
        elif code // 10 in (3, 4, 9, 10):
            style[layer] = palette[code % 10]


def cells(capture, palette):
    style = {}
    for row, line in enumerate(capture.splitlines()):
        column = 0
        for parameters, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if not character:
                apply(style, parameters, palette)
                continue
            yield row, column, character, dict(style)
            column += 2 if unicodedata.east_asian_width(character) in "WF" else 1


def main(theme, path):
    paper, ink, *palette = (ImageColor.getrgb(f"#{colour}") for colour in THEMES[theme].split())
    regular, bold = (ImageFont.truetype(f"DejaVuSansMono{face}.ttf", 20) for face in ("", "-Bold"))
    screen = list(cells(sys.stdin.read(), palette))
    rows, columns = (max(cell[axis] for cell in screen) + 1 for axis in (0, 1))
    image = Image.new("RGB", (columns * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN), paper)
    draw = ImageDraw.Draw(image)
    for row, column, character, style in screen:
        x, y = MARGIN + column * WIDTH, MARGIN + row * HEIGHT
        fg, bg = style.get("fg", ink), style.get("bg", paper)
        if "reverse" in style:
            fg, bg = bg, fg
        if "dim" in style:
            fg = tuple((3 * front + 2 * back) // 5 for front, back in zip(fg, bg))
        if bg != paper:
            draw.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), bg)
        # The bold face has no box drawing.
        is_bold = "bold" in style and not "\u2500" <= character <= "\u259f"
        draw.text((x, y), character, fg, bold if is_bold else regular)
        if "underline" in style:
            draw.line((x, y + HEIGHT - 2, x + WIDTH - 1, y + HEIGHT - 2), fg)
    image.quantize(96, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, optimize=True)


main(*sys.argv[1:])
