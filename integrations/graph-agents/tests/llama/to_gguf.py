"""Converts a SmolLM2 model (Llama architecture, bf16 safetensors) to an f16 GGUF file.

Usage: to_gguf.py MODEL_NAME OUTPUT. Unlike llama.cpp's own converter, it does not need PyTorch.
"""

import json
import struct
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

model, output = sys.argv[1:]


def read(name):
    return Path(hf_hub_download(model, name)).read_bytes()


config = json.loads(read("config.json"))
heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
writer = gguf.GGUFWriter(output, "llama")
writer.add_name(model)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads)
writer.add_head_count_kv(kv_heads)
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_rope_dimension_count(config["hidden_size"] // heads)
writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)

tokenizer = json.loads(read("tokenizer.json"))
vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)

weights = read("model.safetensors")
start = 8 + struct.unpack("<Q", weights[:8])[0]
index = json.loads(weights[8:start])
index.pop("__metadata__", None)
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, entry in index.items():
    assert entry["dtype"] == "BF16", entry
    first, last = entry["data_offsets"]
    halves = np.frombuffer(weights[start + first : start + last], "<u2")
    tensor = (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
    # llama.cpp interleaves the two halves of each head's rotary dimensions.
    if count := heads if "q_proj" in name else kv_heads if "k_proj" in name else 0:
        tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    tensor = tensor.astype("f2") if tensor.ndim == 2 else tensor
    writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), tensor)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
