"""One product on several cores. A worker posts a range of columns to each idle helper, and takes the first itself.

A column's sums are those of one tile, whoever calls it, so the bits are those that one worker gives.

The system may stop a helper at any moment, so the worker never depends on one. A helper reads a copy of x and writes
into its own mailbox. The worker copies what is ready and computes the rest itself, from the far end. A helper that
comes back later has only wasted its own time, and is given nothing new until it has.
"""

from typing import Any

from numba import int64

from zoo_kernels.cpu.encoding import (
    AWAY,
    DONE,
    HELPERS,
    IDLE,
    MAILBOX_BYTES,
    MAILBOXES,
    OPERANDS,
    PARAMETERS,
    POSTED,
    SHARED_ROWS,
    STATE,
    TEAM,
    WORKING,
)
from zoo_kernels.cpu.loops.strips import STRIP_BYTES, TILES, TURNS, tile_by_tile
from zoo_kernels.cpu.loops.vectors import acquire, function, inlined, move, pause, pointer, release

# The rest of a mailbox, in words. What the helper writes, what it reads and what it ignores are a cache line apart.
_LIMIT, _START, _ROWS, _X, _X_STRIDE, _RANGES, _OUT_STRIDE = range(8, 15)
_ASKED, _CALL, _RESULTS = 16, 24, 64

_LEAST_BYTES = 128 << 10  # Of weights that tiles read. Less is done before a helper's results could cross over.
_BYTES_A_PAUSE = 256  # Fewer than a tile reads in that time.


@inlined
def _strip_cost(call: Any, rows: int) -> int:
    tallest = pointer(int64, call[TILES])[1]
    return call[STRIP_BYTES] * ((rows + tallest - 1) // tallest)


@inlined
def pays(call: Any, rows: int, columns: int) -> bool:
    """Whether the worker has a team, and this product is large enough to share."""
    return call[TEAM] != 0 and columns // pointer(int64, call[TILES])[0] * _strip_cost(call, rows) >= _LEAST_BYTES


@function
def product(
    call: Any, x: int, x_stride: int, rows: int, of_rows: int, start: int, stop: int, out: int, out_stride: int
) -> None:
    """`tile_by_tile`, shared with those of the team's helpers that are idle."""
    team, own, size, helpers, idle = pointer(int64, call[TEAM]), stop, (8 * call[TURNS] + 63) // 64 * 64, 0, 0
    if pays(call, rows, stop - start) and rows * (size + 8) <= MAILBOX_BYTES:
        helpers = team[HELPERS]
    for helper in range(helpers):
        mailbox = pointer(int64, team[MAILBOXES + helper])
        mailbox[_ASKED] = acquire(mailbox, STATE) == IDLE
        idle += mailbox[_ASKED]
    if idle:
        copy, width = team[SHARED_ROWS], pointer(int64, call[TILES])[0]
        for row in range(rows):
            move(copy + row * size, x + row * x_stride, 8 * call[TURNS])
        move(copy + rows * size, of_rows, 8 * rows)
        room = (MAILBOX_BYTES - 8 * _RESULTS) // (4 * rows * width)
        for helper in range(helpers):
            address, strips = team[MAILBOXES + helper], (own - start + width - 1) // width
            mailbox = pointer(int64, address)
            if mailbox[_ASKED]:
                share, idle = min(strips // (idle + 1), room), idle - 1
                if share:
                    first = start + (strips - share) * width
                    for word in range(PARAMETERS, OPERANDS):
                        mailbox[_CALL + word] = call[word]
                    mailbox[_START], mailbox[_LIMIT], mailbox[DONE] = first, own, first
                    mailbox[_X], mailbox[_X_STRIDE], mailbox[_RANGES] = copy, size, copy + rows * size
                    mailbox[_ROWS], mailbox[_OUT_STRIDE], own = rows, 4 * share * width, first
                    release(mailbox, STATE, POSTED)
                else:
                    mailbox[_ASKED] = 0
    tile_by_tile(call, x, x_stride, rows, of_rows, start, own, out, out_stride)
    for helper in range(helpers):
        address = team[MAILBOXES + helper]
        if pointer(int64, address)[_ASKED]:
            _collect(call, address, x, x_stride, rows, of_rows, out - 4 * start, out_stride)


@function
def _collect(call: Any, address: int, x: int, x_stride: int, rows: int, of_rows: int, out: int, stride: int) -> None:
    """Get a helper's columns into `out`, which starts at column 0. It is waited for no longer than a strip takes."""
    mailbox, width = pointer(int64, address), pointer(int64, call[TILES])[0]
    start, limit, patience = mailbox[_START], mailbox[_LIMIT], _strip_cost(call, rows) // _BYTES_A_PAUSE
    while True:
        working, done = acquire(mailbox, STATE) == WORKING, acquire(mailbox, DONE)
        if done >= limit:
            break
        left = (limit - done + width - 1) // width
        if working and left == 1 and patience:
            patience -= 1
            pause()
            continue
        cut = done + (left - max(left // 2, 1)) * width if working else done
        release(mailbox, _LIMIT, cut)
        tile_by_tile(call, x, x_stride, rows, of_rows, cut, limit, out + 4 * cut, stride)
        limit = cut
    for row in range(rows):
        move(out + row * stride + 4 * start, address + 8 * _RESULTS + row * mailbox[_OUT_STRIDE], 4 * (limit - start))


def assist(arguments: Any) -> int:
    """A helper's life. The arguments are its mailbox, and the pauses without work after which it leaves."""
    address, waited = arguments[0], 0
    mailbox, call = pointer(int64, address), pointer(int64, address + 8 * _CALL)
    release(mailbox, STATE, IDLE)
    while waited < arguments[1]:
        if acquire(mailbox, STATE) != POSTED:
            waited += 1
            pause()
            continue
        release(mailbox, STATE, WORKING)
        column, width, waited = mailbox[_START], pointer(int64, call[TILES])[0], 0
        x, x_stride, rows, of_rows = mailbox[_X], mailbox[_X_STRIDE], mailbox[_ROWS], mailbox[_RANGES]
        out = address + 8 * _RESULTS - 4 * column
        while True:
            stop = min(column + width, acquire(mailbox, _LIMIT))
            if stop <= column:
                break
            tile_by_tile(call, x, x_stride, rows, of_rows, column, stop, out + 4 * column, mailbox[_OUT_STRIDE])
            column = stop
            release(mailbox, DONE, column)
        release(mailbox, STATE, IDLE)
    release(mailbox, STATE, AWAY)
    return 0
