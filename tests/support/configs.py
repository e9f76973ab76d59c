"""A Hugging Face configuration that simulates quickly."""

SMALL_GPT2 = {
    "model_type": "gpt2",
    "n_embd": 128,
    "n_layer": 2,
    "n_head": 2,
    "n_positions": 4096,
    "vocab_size": 99,
}
