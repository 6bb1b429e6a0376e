"""An OpenAI-compatible chat endpoint: one request, then a whole reply or the cause of a failure."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from boulder.config.user import is_this_machine
from boulder.handoff.adapters import Adapter, Channel, Response, failed, masked, quoted, unavailable

# The words that servers use when the model ended its reply by itself.
_GOOD_ENDINGS = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed")
_MODERATION_CODES = ("content_filter", "content_policy_violation", "moderation_blocked")
# Few servers have a code for it, so the words of their error count too.
_TOO_LONG = re.compile(
    r"(?i)context.(?:length|size|window)|(?:prompt|input|request|messages?)\b.{0,60}too.(?:long|large)"
    r"|maximum (?:number of tokens|prompt length|model length)|too many (?:input )?tokens"
    r"|token limit|tokens_limit|reduce the length"
)
_ABOUT_MAX_TOKENS = re.compile(r"(?i)max_?(?:completion_|output_?)?tokens")
# Their newer models refuse `max_tokens`, the only name that many other servers know.
_TAKE_COMPLETION_TOKENS = re.compile(r"api\.openai\.com|.+\.azure\.com")
_HTTP_DATE = re.compile(r"\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT", re.ASCII)
# A tokenizer makes about one token or more of each.
_WORD_OR_SIGNS = re.compile(r"[^\W_]+|[^\w\s]+")
_SMALLEST_CONTEXT = 512
# A count below this is a dummy, or only what a cache did not hold.
_FEWEST_COUNTED = 64
_MAKE_IT_FIT = (
    "Make the packet smaller with --budget or --include, or raise the server's context length "
    "(for Ollama, OLLAMA_CONTEXT_LENGTH)."
)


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
        model = self.model(model)
        parts = urlsplit(self._url)
        url = parts._replace(path=masked(parts.path, [self._key])).geturl()
        return url + (f" (model {model})" if model else "")

    def definition(self, model: str | None) -> dict[str, Any]:
        proxy = self._proxy()
        return {
            "name": self.name,
            "kind": "chat",
            "url": self._url,
            "model": self.model(model),
            "apiKeyEnv": self.config.api_key_env,
            "proxy": proxy and proxy.rpartition("@")[2],
        }

    @contextmanager
    def open(self, root: Path, model: str | None) -> Iterator[Channel]:
        from boulder.handoff.adapters.http import Endpoint  # httpx is slow to import

        self.require_installed()
        try:
            endpoint = Endpoint(self.name, self._url, self._key, self._proxy())
        except ValueError as error:
            raise unavailable(self.name, str(error)) from None
        model = self.model(model)
        chosen: dict[str, object] = {"model": model} if model else {}
        chosen |= self._token_limit()

        def deliver(packet: bytes) -> str:
            request = {**chosen, "messages": [{"role": "user", "content": packet.decode()}]}
            body = json.dumps(request, ensure_ascii=False).encode()
            response = endpoint.post(body, self.config.timeout)
            reply, channel.saw_end = self._reply_in(response, packet.decode())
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

    def _token_limit(self) -> dict[str, int]:
        if self.config.max_tokens is None:
            return {}
        is_renamed = _TAKE_COMPLETION_TOKENS.fullmatch(urlsplit(self._url).hostname or "")
        return {"max_completion_tokens" if is_renamed else "max_tokens": self.config.max_tokens}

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

    def _reply_in(self, response: Response, prompt: str) -> tuple[str, bool]:
        """Return the reply, and whether the server said how it ended."""
        document = _parsed(response.body)
        if response.status != 200:
            advice = self._advice(response, document)
            raise failed(self.name, f"answered HTTP {response.status}. {advice}")
        match document:
            case {"error": error} if error and _is_too_long(response.status, document):
                raise failed(self.name, f"gave an error. {self._advice(response, document)}")
            case {"error": error} if error:
                raise failed(self.name, f"gave an error for a reply.{self._said(document)}")
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                self._require_whole(choice, message)
                self._require_all_read(prompt, _tokens_read(document))
                # JSON can spell a lone surrogate, which no UTF-8 file can hold.
                text = _text_of(message.get("content")).encode(errors="replace").decode()
                return text, "finish_reason" in choice
        if not response.body.strip():
            return "", False
        what = 'gave a reply that is cut off or is no chat completion. Check its "url".'
        raise failed(self.name, what + self._said(document))

    def _require_whole(self, choice: dict[str, Any], message: dict[str, Any]) -> None:
        if refusal := _refusal_in(message):
            raise failed(self.name, f"was refused by its model.{quoted(refusal, [self._key])}")
        if message.get("tool_calls") or message.get("function_call"):
            raise failed(self.name, "gave a tool call for a reply. Use a model with no tools.")
        # A server that has no such field at all never reports an ending.
        ending = choice.get("finish_reason", "stop")
        if str(ending).lower() not in _GOOD_ENDINGS or choice.get("error"):
            shown = masked(json.dumps(ending), [self._key])[:60]
            advice = f'Ask for less, raise its "max-tokens", or change model.{self._said(choice)}'
            raise failed(self.name, f"gave a cut-off reply (finish_reason {shown}). {advice}")

    def _require_all_read(self, prompt: str, tokens: int) -> None:
        """Refuse a reply to a part of the prompt. Ollama drops an overflow, and answers 200."""
        words = len(_WORD_OR_SIGNS.findall(prompt))
        if words > _SMALLEST_CONTEXT and _FEWEST_COUNTED <= tokens < words * 2 / 3:
            what = f"read only {tokens} tokens of a packet that has about {words} or more."
            raise failed(self.name, f"{what} {_MAKE_IT_FIT}")

    def _advice(self, response: Response, document: object) -> str:
        status, said = response.status, self._said(document)
        if 300 <= status < 400:
            return 'That is a redirect, which Boulder never follows. Correct its "url".'
        if _is_moderated(document):
            return f"Its content filter refused the packet. Reword the task.{said}"
        if _is_too_long(status, document):
            lower = ' Or lower its "max-tokens".' if self.config.max_tokens else ""
            return f"The packet is too long for the model. {_MAKE_IT_FIT}{lower}{said}"
        if status in (400, 422) and _ABOUT_MAX_TOKENS.search(said):
            return f'Check its "max-tokens".{said}'
        if status == 403 and said:
            return f"The server forbids this request.{said}"
        # What a 401 says is left out, since this is where servers repeat the key.
        if status in (401, 403) and self.config.api_key_env:
            return f"Check the key in {self.config.api_key_env}."
        if status in (401, 403):
            return 'Give it an "api-key-env".'
        if status == 429:
            return f"That is a rate limit or a spent quota. {_when(response.retry_after)}{said}"
        if status >= 500:
            return f"The server failed. {_when(response.retry_after)}{said}"
        return f'Check its "url" and "model".{said}'

    def _said(self, document: object) -> str:
        return quoted(_message_in(document), [self._key])


def _message_in(document: object) -> str:
    match document:
        case {"error": {"message": str(text)}} | {"error": str(text)} | {"message": str(text)}:
            return text
        case {"detail": str(text)}:
            return text
    return ""


def _is_too_long(status: int, document: object) -> bool:
    """Return whether the prompt did not fit. A rate limit speaks of too many tokens as well."""
    if status in (401, 413, 429):
        return status == 413
    words = [_message_in(document)[:2000]]
    match document:
        case {"error": dict(error)}:
            words += [str(error.get(key))[:100] for key in ("code", "type")]
    return bool(_TOO_LONG.search(" ".join(words)))


def _tokens_read(document: object) -> int:
    """Return the prompt's tokens, with the cached ones that some servers count apart."""
    tokens = _count(document, "usage", "prompt_tokens")
    if not tokens:
        return 0
    apart = ("cache_read_input_tokens", "cache_creation_input_tokens")
    tokens += sum(_count(document, "usage", key) for key in apart)
    cached = _count(document, "usage", "prompt_tokens_details", "cached_tokens")
    return tokens + cached if cached > tokens else tokens


def _count(document: object, *keys: str) -> int:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, int) else 0


def _text_of(content: object) -> str:
    """Return a message's text. Parts of another type, such as reasoning, are not the answer."""
    match content:
        case str(text):
            return text
        case list(parts):
            return "".join(_text_of(part) for part in parts if isinstance(part, dict))
        case {"text": str(text), **rest} if rest.get("type", "text") in ("text", "output_text"):
            return "" if rest.get("thought") else text
    return ""


def _refusal_in(message: dict[str, Any]) -> str:
    match message:
        case {"refusal": str(text)} if text:
            return text
        case {"content": [*_, {"type": "refusal", "refusal": str(text)}]}:
            return text
    return ""


def _is_moderated(document: object) -> bool:
    match document:
        case {"error": {"metadata": {"reasons": [_, *_]}}}:
            return True
        case {"error": {"code": code}}:
            return code in _MODERATION_CODES
    return False


def _when(retry_after: str) -> str:
    if re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]{1,3})?", retry_after):
        return f"Try again in {retry_after} s."
    if _HTTP_DATE.fullmatch(retry_after):
        return f"Try again after {retry_after}."
    return "Try later."


def _parsed(body: bytes) -> object:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return None
    match document:
        case [{"error": _} as first, *_]:  # as Gemini sends it
            return first
    return document
