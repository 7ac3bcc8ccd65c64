#!/usr/bin/env bash
# Install into the folder given, at pinned versions: the real clients from their makers' packages, and
# llama.cpp with a small model. It needs npm and micromamba.
set -euo pipefail
here="$(cd "$(dirname "$0")" && pwd)"
mkdir -p "$1"
cd "$1"
from_conda_forge() { [ -d "$1" ] || micromamba create --yes --quiet --channel conda-forge --prefix "$PWD/$1" "${@:2}"; }

# Pi needs Node 22.19, and on an older one npm would quietly take an old Pi.
from_conda_forge node 'nodejs>=22.19,<23'
PATH="$PWD/node/bin:$PATH" npm install --silent --no-audit --no-fund --no-package-lock --prefix npm \
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5 @earendil-works/pi-coding-agent@1.10.0 \
  @google/gemini-cli@0.72.0

from_conda_forge llama 'llama.cpp=*=cpu*'
if [ ! -f model.gguf ]; then
  python3 -m venv converter
  converter/bin/pip install --quiet --disable-pip-version-check gguf huggingface_hub ml_dtypes safetensors
  converter/bin/python "$here/to_gguf.py" HuggingFaceTB/SmolLM2-135M-Instruct model.part
  mv model.part model.gguf
fi
