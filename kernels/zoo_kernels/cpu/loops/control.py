"""Running a tape, stepping a model for only its live hypotheses, and setting finished sentences aside."""

import math
from typing import Any

from numba import float32, int64, uint8

from zoo_kernels.cpu import encoding
from zoo_kernels.cpu.encoding import GROWS, KERNEL, PARAMETERS, ROW_WORDS, SHAPE, TEAM, UNIT, WORDS
from zoo_kernels.cpu.loops.operands import FIRST, ROW, at, following, rows_of
from zoo_kernels.cpu.loops.vectors import function, invoke, move, pointer

_BEST, _IDS, _ROWS, _TOKENS, _PARENTS, _SENTENCES, _LIVE, _BANNED, _POSITION, _CONTEXT = range(10)
_MOST_STEPS = 16  # In one call, so that Ctrl-C is soon noticed.


@function
def _play(tape: int, words: int, items: int, team: int) -> int:
    address = tape
    while items and address < tape + 8 * words:
        call = pointer(int64, address)
        if call[UNIT]:
            call[SHAPE + call[GROWS]] = call[UNIT] * items
        call[TEAM] = team
        error = invoke(call[KERNEL], (address,))
        if error:
            return error
        address += 8 * call[WORDS]
    return 0


def play(arguments: Any) -> int:
    """Make each call of a tape. The arguments are its address, its number of words, the items and the team."""
    return _play(arguments[0], arguments[1], arguments[2], arguments[3])


def step(call: Any) -> int:
    """List the live hypotheses, play the model's tape for them, and hand out the results. The others get -inf.

    `rows.step` describes the operands. The parameter says whether there are ids.
    """
    context, k, with_ids = pointer(int64, at(call, _CONTEXT, FIRST)), call[SHAPE + ROW], call[PARAMETERS]
    pointer(int64, context[encoding.POSITION])[0] = pointer(int64, at(call, _POSITION, FIRST))[0]
    count, index = 0, FIRST
    for _ in range(rows_of(call)):
        parent, row = pointer(int64, at(call, _PARENTS, index))[0], -1
        if parent >= 0 and pointer(uint8, at(call, _LIVE, index))[0]:
            given = pointer(int64, context[encoding.GIVEN] + 8 * ROW_WORDS * count)
            given[encoding.TOKEN], given[encoding.PARENT] = pointer(int64, at(call, _TOKENS, index))[0], parent
            given[encoding.SENTENCE] = pointer(int64, at(call, _SENTENCES, index))[0]
            given[encoding.BANNED] = pointer(int64, at(call, _BANNED, index))[0]
            given[encoding.ENTRY] = context[encoding.NEXT_ENTRY]
            context[encoding.NEXT_ENTRY] += context[encoding.ENTRY_BYTES]
            row, count = count, count + 1
        pointer(int64, at(call, _ROWS, index))[0], index = row, following(call, index)
    error = _play(context[encoding.TAPE], context[encoding.TAPE_WORDS], count, context[encoding.STEP_TEAM])
    if error:
        return error
    index = FIRST
    for _ in range(rows_of(call)):
        row, best, ids = pointer(int64, at(call, _ROWS, index))[0], at(call, _BEST, index), at(call, _IDS, index)
        if row >= 0:
            move(best, context[encoding.BEST] + 4 * k * row, 4 * k)
            move(ids, context[encoding.IDS] + 8 * k * row, 8 * k * with_ids)
        else:
            for place in range(k):
                pointer(float32, best)[place], pointer(int64, ids)[place * with_ids] = -math.inf, 0
        index = following(call, index)
    return 0


@function
def _set_aside(arguments: Any) -> int:
    """Swap each sentence that is done with the last one that is not, and return how many are not."""
    items, spare, item = arguments[encoding.LIVE], arguments[encoding.SPARE], 0
    done = pointer(uint8, arguments[encoding.MOVED])
    while item < items:
        if not done[item]:
            item += 1
            continue
        items -= 1
        for tensor in range(arguments[encoding.MOVED_COUNT]):
            address, size = arguments[encoding.MOVED + 2 * tensor], arguments[encoding.MOVED + 2 * tensor + 1]
            move(spare, address + item * size, size)
            move(address + item * size, address + items * size, size)
            move(address + items * size, spare, size)
    return items


def search(arguments: Any) -> int:
    """Play a search's tape for the live sentences, step after step, while the log has room. `encoding` has the words.

    With a team it takes one step, since only Python can wake the helpers.
    """
    context, error = pointer(int64, arguments[encoding.CONTEXT]), 0
    team, last = context[encoding.STEP_TEAM], max(arguments[encoding.STEPS_LEFT] - _MOST_STEPS, 0)
    last = max(last, arguments[encoding.STEPS_LEFT] - 1) if team else last
    live = arguments[encoding.LIVE] = _set_aside(arguments)
    while live and not error and arguments[encoding.STEPS_LEFT] > last:
        needed = live * arguments[encoding.BEAMS] * context[encoding.ENTRY_BYTES]
        if context[encoding.NEXT_ENTRY] + needed > context[encoding.LOG_END]:
            break
        error = _play(arguments[encoding.TAPE], arguments[encoding.TAPE_WORDS], live, team)
        live = arguments[encoding.LIVE] = _set_aside(arguments)
        arguments[encoding.STEPS_LEFT] -= 1
    return error
