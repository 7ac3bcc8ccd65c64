"""A scripted Gemini API that counts what it is sent, at four bytes a token, and caches its latest prompts."""

import json

from ledgerpress.wire.blocks import shared_start
from readers.gemini.provider import Provider

STEPS_A_TURN = 9
SUMMARY = f"<state_snapshot>{'The crates hold pears. ' * 400}</state_snapshot>"
_BYTES_A_TOKEN = 4


class MeteredProvider(Provider):
    """Each message is answered with a few steps, and each of those adds about 2,000 tokens."""

    def __init__(self):
        super().__init__()
        self._prompts = []

    def answer(self, model, body, is_streamed):
        pieces = [body.get("tools"), body.get("systemInstruction"), *body["contents"]]
        prompt = "".join(json.dumps(piece, sort_keys=True) for piece in pieces)
        cached = max((shared_start(prompt, seen) for seen in self._prompts[-3:]), default=0)
        self._prompts.append(prompt)
        parts = self._step() if is_streamed else [{"text": SUMMARY}]
        sizes = {
            "promptTokenCount": len(prompt) // _BYTES_A_TOKEN,
            "cachedContentTokenCount": cached // _BYTES_A_TOKEN,
            "candidatesTokenCount": len(json.dumps(parts)) // _BYTES_A_TOKEN,
        }
        usage = sizes | {"totalTokenCount": sizes["promptTokenCount"] + sizes["candidatesTokenCount"]}
        self.calls.append({"kind": "conversation" if is_streamed else "compaction", "model": model, **usage})
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}

    def _step(self):
        number = 1 + sum(call["kind"] == "conversation" for call in self.calls)
        if number % (STEPS_A_TURN + 1) == 0:
            return [{"text": f"Counted {number}."}]
        command = f"seq -f 'Crate {number} of lot %g holds some pears, all ripe.' 160"
        return [{"functionCall": {"name": "run_shell_command", "args": {"command": command}}}]
