"""One POST, with one deadline for all of it and a bounded answer."""

import asyncio
import ssl
import zlib

import httpx

from boulder.handoff.adapters import Response, failed, timed_out
from boulder.repo import limits


class Endpoint:
    def __init__(self, name: str, url: str, key: str, proxy: str | None) -> None:
        """Open no socket, but raise ValueError with advice for a setting that cannot work."""
        self._name = name
        self._headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        try:
            self._url = httpx.URL(url)
        except (httpx.InvalidURL, ValueError):
            raise ValueError('Its "url" is not valid. Correct it.') from None
        if key and "api-version" in self._url.params:
            self._headers["api-key"] = key  # Azure takes only tokens as bearers
        try:
            # Loading the authorities is slow, and plain HTTP needs none.
            trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            if self._url.scheme == "https":
                trust = httpx.create_ssl_context()
        except OSError:
            raise ValueError("Cannot load SSL_CERT_FILE or SSL_CERT_DIR. Correct it.") from None
        try:
            self._transport = httpx.AsyncHTTPTransport(verify=trust, proxy=proxy, retries=0)
        except (httpx.InvalidURL, ValueError, ImportError):
            raise ValueError("The proxy in the environment is no HTTP proxy. Unset it.") from None

    def post(self, body: bytes, seconds: float) -> Response:
        try:
            # httpx times each read apart, so a server that drips bytes would never run out.
            return asyncio.run(asyncio.wait_for(self._post(body), seconds))
        except TimeoutError:
            raise timed_out(self._name, seconds) from None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            advice = 'Check its "url", and that the server is running.'
            if _is_caused_by(error, ssl.SSLCertVerificationError):
                advice = "Its certificate is not trusted. Name its authority in SSL_CERT_FILE."
            raise failed(self._name, f"could not be reached, and got nothing. {advice}") from None
        except (httpx.HTTPError, OSError, zlib.error):
            what = "gave a cut-off or garbled reply. Check the server's log."
            raise failed(self._name, what) from None

    async def _post(self, body: bytes) -> Response:
        async with (
            httpx.AsyncClient(transport=self._transport, trust_env=False, timeout=None) as client,
            client.stream("POST", self._url, content=body, headers=self._headers) as response,
        ):
            wait = response.headers.get("Retry-After", "")
            return Response(response.status_code, await self._read(response), wait)

    async def _read(self, response: httpx.Response) -> bytes:
        # httpx would inflate a whole chunk before its size could be checked.
        packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "deflate")
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        answer = bytearray()
        async for chunk in response.aiter_raw():
            room = limits.REPLY.size + 1 - len(answer)
            answer += inflater.decompress(chunk, room) if packed else chunk
            if max(len(answer), response.num_bytes_downloaded) > limits.REPLY.size:
                raise limits.REPLY.exceeded(f'The reply of adapter "{self._name}"')
        return bytes(answer)


def _is_caused_by(error: BaseException | None, kind: type[Exception]) -> bool:
    while error is not None and not isinstance(error, kind):
        error = error.__cause__ or error.__context__
    return error is not None
