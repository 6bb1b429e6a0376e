"""An OpenAI-compatible chat endpoint."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from boulder.handoff.adapters.base import Adapter, Channel, unavailable
from boulder.handoff.adapters.completions import Reader
from boulder.handoff.adapters.masking import masked
from boulder.repo.network import is_this_machine


class ChatAdapter(Adapter):
    def missing(self) -> str | None:
        variable = self.config.api_key_env
        if variable and not self._key:
            return f"The variable {variable} is not set. Set it to the API key."
        if variable and not re.fullmatch("[!-~]+", self._key):
            return f"The variable {variable} holds characters that no API key has. Set it again."
        return None

    def destination(self, model: str | None) -> str:
        proxy = self._proxy()
        return self.public_destination(model) + (f" through {masked(proxy)}" if proxy else "")

    def public_destination(self, model: str | None) -> str:
        model = self._model(model)
        parts = urlsplit(self._url)
        url = parts._replace(path=masked(parts.path, [self._key])).geturl()
        return url + (f" (model {model})" if model else "")

    def definition(self, model: str | None) -> dict[str, Any]:
        proxy = self._proxy()
        return {
            "name": self.name,
            "kind": "chat",
            "url": self._url,
            "model": self._model(model),
            "apiKeyEnv": self.config.api_key_env,
            "proxy": proxy and proxy.rpartition("@")[2],
        }

    @contextmanager
    def open(self, root: Path, model: str | None) -> Iterator[Channel]:
        from boulder.handoff.adapters.http import Endpoint  # httpx is slow to import

        self._require_installed()
        try:
            endpoint = Endpoint(self.name, self._url, self._key, self._proxy())
        except ValueError as error:
            raise unavailable(self.name, str(error)) from None
        reader = Reader(self.name, self._key, self.config.api_key_env)
        chosen = {}
        if name := self._model(model):
            chosen["model"] = name

        def deliver(packet: bytes) -> str:
            request = {**chosen, "messages": [{"role": "user", "content": packet.decode()}]}
            body = json.dumps(request, ensure_ascii=False).encode()
            reply, channel.saw_end = reader.reply_in(
                endpoint.post(body, self.config.timeout), packet.decode()
            )
            return reply

        channel = Channel(self.name, None, deliver)
        yield channel

    @property
    def _url(self) -> str:
        address, mark, query = (self.config.url or "").partition("?")
        base = address.rstrip("/").removesuffix("/chat/completions")
        return f"{base}/chat/completions{mark}{query}"

    @property
    def _key(self) -> str:
        return os.environ.get(self.config.api_key_env or "", "").strip()

    def _proxy(self) -> str | None:
        parts = urlsplit(self._url)
        if is_this_machine(parts.hostname or ""):
            return None
        from urllib.request import getproxies, proxy_bypass

        proxies = getproxies()
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        if not proxy or proxy_bypass(parts.netloc):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"
