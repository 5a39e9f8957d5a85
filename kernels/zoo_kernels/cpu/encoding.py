"""How a call to a kernel is laid out in memory: as int64 words, which Python writes and the kernel reads.

    kernel's address, number of words, GROWS, UNIT, TEAM, SHAPE × 5, PARAMETERS × 10, then for each operand:
    address, kind of number, stride in bytes × 5

A kernel loops over the first four axes of the shape, and works on a row, the fifth, at a time. A tape is such calls end
to end. It is recorded for one item, which is a sentence or a hypothesis, and runs for any number of them: before each
call, the axis that GROWS names is set to UNIT times that number, and TEAM to the address of a `Team` or to 0.
"""

from enum import IntEnum, auto

KERNEL, WORDS, GROWS, UNIT, TEAM, SHAPE = range(6)
AXES = 5
PARAMETERS = SHAPE + AXES
OPERANDS = PARAMETERS + 10
ADDRESS, KIND, STRIDES = range(3)
OPERAND_WORDS = STRIDES + AXES

FLOAT32, INT64, BOOL, INT32, INT8, BFLOAT16 = range(6)

OUT_OF_RANGE = 1
"""What a kernel returns, in place of 0, when an index points outside its tensor."""

PLAIN, BIASED, ADDITIVE = range(3)
"""How attention scores a key."""

CHUNK = 256
"""The logits that the generator computes for a row before it looks at them."""

DIGITS = 2048
"""The values of a digit in a radix sort."""

TOKEN, PARENT, SENTENCE, BANNED, ENTRY = range(ROW_WORDS := 5)
"""What a model's step is told of each live hypothesis. `rows` describes them."""
TAPE, TAPE_WORDS, GIVEN, POSITION, BEST, IDS, NEXT_ENTRY, ENTRY_BYTES, LOG_END, STEP_TEAM = range(CONTEXT_WORDS := 10)
"""Where a search's tape finds the model's."""
CONTEXT, BEAMS, STEPS_LEFT, LIVE, SPARE, MOVED_COUNT, MOVED = range(2, 9)
"""What the kernel `search` is told after its own TAPE and TAPE_WORDS. From MOVED on come the address and the bytes for
a sentence of each tensor in which sentences change places. The first says which are done."""

HELPERS, SHARED_ROWS, MAILBOXES = range(3)
"""A team's words: how many helpers it may ask, the address of its copy of x, and that of each helper's mailbox."""
MAILBOX_BYTES = 1 << 20
"""The size of a mailbox with its helper's results, and of the copy of x."""
STATE, DONE = range(2)
"""A mailbox's first words: what its helper is doing, and the column that it has reached."""
AWAY, IDLE, POSTED, WORKING = range(4)

TABLE, OF_TOKENS, BALANCE, CENTRE, WIDTH, VOCABULARY, SAMPLE, CANDIDATES = range(8)
"""A screen's words: the addresses of the generator's weights by token, of each token's bias and scale, of the inputs'
balance and of the mean token's weights; then how many inputs, tokens, sampled tokens and candidates there are."""

FACTORS, SIZES = range(2)
TENSORS, TENSOR_WORDS = SIZES + 6, 5
"""Training's calls are never recorded, and so are shorter: two floats in one word and six sizes, then for each tensor
its address and the strides of four axes, which count numbers."""

GENERAL = "general"
"""The tiles for training, whose matrices are not packed beforehand."""
DEPTH, PANEL = 256, 192 << 10
"""The most inputs that such a product takes in one pass, and the bytes of its right side that it packs for one."""
SCRATCH_BYTES = PANEL + 64 * DEPTH


class Operation(IntEnum):
    """What `map_floats`, `map_integers` and the two `reduce` kernels compute."""

    COPY = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()  # Integers round down.
    MAXIMUM = auto()
    MINIMUM = auto()
    EQUAL = auto()
    UNEQUAL = auto()
    LESS = auto()
    AT_MOST = auto()
    WHERE = auto()
    # For floats only.
    EXP = auto()
    LOG = auto()
    LOG1P = auto()
    SQRT = auto()
    POWER = auto()
    SIN = auto()
    COS = auto()
    TANH = auto()
    SIGMOID = auto()
    ERF = auto()
    GELU = auto()
    # For integers only.
    AND = auto()
    OR = auto()
    XOR = auto()
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()
