"""Photographs the real program: runs it in a terminal emulator, and paints the emulator's cells as a PNG."""

import argparse
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from support.terminal import Terminal

FONTS = Path("/usr/share/fonts/truetype/dejavu")
FONT_SIZE, CELL_W, CELL_H, MARGIN = 20, 12, 24, 18
# The default text and background, and the emulator's names for the basic colours.
DARK, LIGHT = ("#d5d9e3", "#14161e"), ("#24292f", "#ffffff")
BASIC = {"red": "e06c75", "green": "98c379", "brown": "e5c07b", "blue": "61afef", "magenta": "c678dd"}
BASIC |= {"cyan": "56b6c2", "white": "d5d9e3", "black": "5c6370"}
# Each braille dot's column and row, by its bit.
DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]


def color(name: str, default: str) -> str:
    return default if name == "default" else "#" + BASIC.get(name.removeprefix("bright"), name)


def paint_shape(draw: Any, x: int, y: int, character: str, ink: str) -> bool:
    """Paints braille, blocks and rules to fill their cell, as terminals do. False for any other character."""
    code, right, bottom = ord(character[0]), x + CELL_W - 1, y + CELL_H - 1
    if 0x2800 <= code <= 0x28FF:
        for bit, (column, row) in enumerate(DOTS):
            left, top = x + 1 + column * CELL_W // 2, y + 1 + row * CELL_H // 4
            if code >> bit & 1:
                draw.rectangle((left, top, left + 3, top + 3), fill=ink)
    elif "▁" <= character <= "█":
        draw.rectangle((x, bottom + 1 - CELL_H * (code - 0x2580) // 8, right, bottom), fill=ink)
    elif character == "▌":
        draw.rectangle((x, y, x + CELL_W // 2 - 1, bottom), fill=ink)
    else:
        return False
    return True


def paint(screen: Any, light: bool) -> Any:
    text, ground = LIGHT if light else DARK
    fonts = [ImageFont.truetype(str(FONTS / f"DejaVuSansMono{weight}.ttf"), FONT_SIZE) for weight in ("", "-Bold")]
    image = Image.new("RGB", (screen.columns * CELL_W + 2 * MARGIN, screen.lines * CELL_H + 2 * MARGIN), ground)
    draw = ImageDraw.Draw(image)
    for row in range(screen.lines):
        for column in range(screen.columns):
            cell, x, y = screen.buffer[row][column], MARGIN + column * CELL_W, MARGIN + row * CELL_H
            ink, paper = color(cell.fg, text), color(cell.bg, ground)
            if cell.reverse:
                ink, paper = paper, ink
            if paper != ground:
                draw.rectangle((x, y, x + CELL_W - 1, y + CELL_H - 1), fill=paper)
            if cell.underscore:
                draw.line((x, y + CELL_H - 1, x + CELL_W - 1, y + CELL_H - 1), fill=ink)
            if cell.data.strip() and not paint_shape(draw, x, y, cell.data, ink):
                draw.text((x, y), cell.data, font=fonts[cell.bold], fill=ink)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--size", default="120x40", help="columns x rows")
    parser.add_argument("--keys", default="", help="pressed before the picture is taken")
    parser.add_argument("--light", action="store_true", help="on a light terminal")
    options, arguments = parser.parse_known_args()
    columns, rows = map(int, options.size.split("x"))
    with Terminal(*arguments, size=(columns, rows), env={"COLORFGBG": "0;15" if options.light else ""}) as terminal:
        terminal.wait_until(lambda: terminal.text.strip() and "Waiting" not in terminal.text, "the first reading")
        terminal.press(options.keys)
        terminal.watch(0.3)
        paint(terminal.screen, options.light).save(options.out, optimize=True)


if __name__ == "__main__":
    main()
