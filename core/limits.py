"""Limits on input. Each lies well above real use, and keeps time, memory and arithmetic bounded."""

# Text files
MAX_TEXT_BYTES = 16 * 2**20
MAX_TOML_BYTES = 2**20
MAX_DESIGN_BYTES = 128 * 2**10
MAX_NESTING = 32

# Chips
MAX_PARTS = 64
MAX_CORES = 4096
MAX_DIES = 64
MAX_SECTORS = 32  # in a cache line
MAX_NAME_LENGTH = 100
MAX_NOTE_LENGTH = 1000

# Workloads. Products of these stay inside int64.
MAX_DIMENSION = 2**31
MAX_TENSOR_ELEMENTS = 2**56
MAX_OP_FLOPS = 2**62
MAX_OPS = 100_000
MAX_CHIPS = 65_536
MAX_SHAPE_LIST = 1024
MAX_PARAMETERS = 256
MAX_LAYER_KINDS = 256
MAX_CONFIG_LAYERS = 1024
MAX_MODULE_PATTERNS = 1024  # with wildcards, in a checkpoint's quantisation
MAX_FORMULA_LENGTH = 200
MAX_WORKLOAD_BYTES = 2 * 2**20
MAX_CONFIG_BYTES = 4 * 2**20
MAX_COLUMNS = 256
MAX_TOPOLOGY_BYTES = 8 * 2**20
MAX_ONNX_GRAPH_BYTES = 64 * 2**20  # without its weights
MAX_STABLEHLO_BYTES = 128 * 2**20
MAX_TORCH_GRAPH_BYTES = 256 * 2**20  # of JSON, most of it stack traces
MAX_RANK = 32
MAX_TABLE_ROWS = 2**40
MAX_LOOKUPS = 2**31
MAX_TRACE_LOOKUPS = 2**24
MAX_TRACE_TABLE_ROWS = 2**21  # if it has columns to choose from
MAX_TRACE_TEXT_BYTES = 32 * 2**20

# Analyses
MAX_REPEATS = 10_000
MAX_SWEEP_POINTS = 100_000  # simulated
MAX_SWEEP_GRID = 10**12  # searched
MAX_AXIS_VALUES = 10_000
MAX_SWEEP_FILE_BYTES = 128 * 2**20

# Studies
MAX_STUDY_BYTES = 64 * 2**20
MAX_STUDY_DESIGNS = 32
MAX_STUDY_WORKLOADS = 128
MAX_STUDY_SWEEPS = 32
MAX_STUDY_NOTES_LENGTH = 100_000

# Serving
MAX_USERS = 10**7
MAX_REQUESTS_PER_S = 10**7
MAX_REQUEST_TOKENS = 2**24  # of a prompt, and of an answer
MAX_DRAFTS = 15
MAX_SERVING_STEPS = 500_000  # of prefill, in one simulated load

# Lessons
MAX_LESSON_BYTES = 64 * 2**10
MAX_STEPS = 30
MAX_MARKDOWN_LENGTH = 8000  # characters in one text
MAX_PICTURE_BYTES = 8 * 2**20
MAX_HAND_OUT_FILE_BYTES = 256 * 2**20  # of a file that is copied with a lesson
MAX_LIST_LENGTH = 64  # choices, conditions or added parts in one step
MAX_FOLDER_FILES = 2000  # in a pack, or in a folder of designs to rank

# Calibration
MAX_MEASUREMENTS = 20_000
MAX_STEP_TIMES = 1000
