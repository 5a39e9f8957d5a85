"""Reading and writing at places that a tensor names."""

from typing import Any

from numba import int64, uint8, uint32

from zoo_kernels.cpu.encoding import OUT_OF_RANGE, PARAMETERS, SHAPE
from zoo_kernels.cpu.loops.operands import FIRST, ROW, at, following, kind_of, read, rows_of, stride
from zoo_kernels.cpu.loops.vectors import move, pointer


def look_up(call: Any) -> int:
    """plain[…] = table[…, index[…]] for the operands plain, table and index, or the other way round.

    The parameters are the size of a number, the stride and the length of the indexed axis, and whether to write.
    """
    size, jump, choices, writing = call[PARAMETERS], call[PARAMETERS + 1], call[PARAMETERS + 2], call[PARAMETERS + 3]
    length, index = call[SHAPE + ROW], FIRST
    plain_step, table_step, index_step = stride(call, 0, ROW), stride(call, 1, ROW), stride(call, 2, ROW)
    run = length if index_step == 0 and plain_step == table_step == size else 1  # Numbers that move together.
    for _ in range(rows_of(call)):
        plain, table, indices = at(call, 0, index), at(call, 1, index), at(call, 2, index)
        for place in range(length // run):
            chosen = read(int64, kind_of(call, 2), indices + place * index_step)
            if not -choices <= chosen < choices:
                return OUT_OF_RANGE
            to, of = plain + place * plain_step, table + place * table_step + (chosen + choices * (chosen < 0)) * jump
            if writing:
                to, of = of, to
            if run * size == 8:
                pointer(int64, to)[0] = pointer(int64, of)[0]
            elif run * size == 4:
                pointer(uint32, to)[0] = pointer(uint32, of)[0]
            elif run * size == 1:
                pointer(uint8, to)[0] = pointer(uint8, of)[0]
            else:
                move(to, of, run * size)
        index = following(call, index)
    return 0


def locate(call: Any) -> int:
    """The address of a table's row at each index. The operands are the result, the table and the index.

    The parameters are the stride and the number of the table's rows.
    """
    index = FIRST
    for _ in range(rows_of(call)):
        for place in range(call[SHAPE + ROW]):
            chosen = read(int64, kind_of(call, 2), at(call, 2, index) + place * stride(call, 2, ROW))
            if not 0 <= chosen < call[PARAMETERS + 1]:
                return OUT_OF_RANGE
            table = at(call, 1, index) + place * stride(call, 1, ROW)
            pointer(int64, at(call, 0, index) + place * stride(call, 0, ROW))[0] = table + chosen * call[PARAMETERS]
        index = following(call, index)
    return 0
