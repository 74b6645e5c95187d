# What `ov-model start` offers when there is no server: the first that this computer's memory holds.
# A project's own .overseer/models.yaml takes this file's place.
- name: Qwen3.6-35B-A3B
  memory_gib: 30
  url: https://huggingface.co/unsloth/Qwen3.6-35B-A3B-GGUF/resolve/main/Qwen3.6-35B-A3B-UD-Q4_K_M.gguf
  bytes: 22134528992
  sha256: ac0e2c1189e055faa36eff361580e79c5bd6f8e76bffb4ce547f167d53e31a61
- name: Qwen3.5-9B
  memory_gib: 11
  url: https://huggingface.co/unsloth/Qwen3.5-9B-GGUF/resolve/main/Qwen3.5-9B-Q4_K_M.gguf
  bytes: 5680522464
  sha256: 03b74727a860a56338e042c4420bb3f04b2fec5734175f4cb9fa853daf52b7e8
- name: Qwen3.5-4B
  memory_gib: 5
  url: https://huggingface.co/unsloth/Qwen3.5-4B-GGUF/resolve/main/Qwen3.5-4B-Q4_K_M.gguf
  bytes: 2740937888
  sha256: 00fe7986ff5f6b463e62455821146049db6f9313603938a70800d1fb69ef11a4
