"""Converts a BERT sentence model (f32 safetensors, mean pooling) to a GGUF file, without PyTorch.

Usage: bert_to_gguf.py MODEL_NAME OUTPUT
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
writer = gguf.GGUFWriter(output, "bert")
writer.add_name(model)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_layer_norm_eps(config["layer_norm_eps"])
writer.add_causal_attention(False)
writer.add_pooling_type(gguf.PoolingType.MEAN)
writer.add_file_type(gguf.LlamaFileType.ALL_F32)

tokenizer = json.loads(read("tokenizer.json"))
ids = tokenizer["model"]["vocab"]
tokens = sorted(ids, key=ids.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("bert")
writer.add_tokenizer_pre("default")
# WordPiece marks the pieces that go on with a word, and llama.cpp marks those that start one.
writer.add_token_list([t if t in special else t[2:] if t.startswith("##") else "\u2581" + t for t in tokens])
writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
writer.add_token_type_count(config["type_vocab_size"])
writer.add_bos_token_id(ids["[CLS]"])
writer.add_sep_token_id(ids["[SEP]"])
writer.add_unk_token_id(ids["[UNK]"])
writer.add_pad_token_id(ids["[PAD]"])

weights = read("model.safetensors")
start = 8 + struct.unpack("<Q", weights[:8])[0]
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
for name, entry in json.loads(weights[8:start]).items():
    if name.startswith(("__metadata__", "pooler.", "embeddings.position_ids")):
        continue
    assert entry["dtype"] == "F32", entry
    first, last = entry["data_offsets"]
    tensor = np.frombuffer(weights[start + first : start + last], "<f4").reshape(entry["shape"])
    writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
