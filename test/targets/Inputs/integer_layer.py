"""Prints a graph that convolves bytes into 32-bit sums.

Usage: integer_layer.py CHANNELS COLUMNS SIDE TAPS LARGEST_WEIGHT [extreme]
With `extreme`, every input is 255 and every weight is -LARGEST_WEIGHT.
"""

import sys


def main() -> None:
    channels, columns, side, taps, largest = map(int, sys.argv[1:6])
    is_extreme = sys.argv[6:] == ["extreme"]
    image = f"[batch, {channels}, {side}, {side}]"
    weights = f"[{columns}, {channels}, {taps}, {taps}]"
    window = f"i2 + k1 - {taps // 2}, i3 + k2 - {taps // 2}"
    shift = 1e6 if is_extreme else 0
    print(f"""%x = input x : f32{image}
%scaled = mul %x, 200
%raised = add %scaled, {shift}
%a = round_within %raised, 0, 255 : i32{image}
%p = param w init=uniform scale={largest * 1.2} : f32{weights}
%lowered = sub %p, {shift}
%w = round_within %lowered, -{largest}, {min(largest, 127)} : i32{weights}
%y = contract %a[i0, k0, {window}], %w[i1, k0, k1, k2] over [{channels}, {taps}, {taps}] \
: i32[batch, {columns}, {side}, {side}]
output y = %y""")


if __name__ == "__main__":
    main()
