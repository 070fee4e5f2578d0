# SPDX-License-Identifier: GPL-2.0
"""Keeps the collateral that was fetched for each kind of processor, so that a start need not wait.

It is signed by Intel and expires, and each start checks both. So a copy is as good as a new one,
but for a revocation in the last hour, or during an outage of the source.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

import dcap_qvl

from ..host import Error
from ..production import evidence
from .database import Database
from .protocol import Reason, Refusal
from .reporter import Ration, say

FRESH_SECONDS = 3600
FETCH_SECONDS = 15
# A start that has a copy to fall back on waits no longer than this.
REFRESH_SECONDS = 2
# Anybody can send a quote for a made-up processor.
MOST_FETCHES = 16

InTransaction = Callable[[Callable[[], Any]], Awaitable[Any]]


def platform_of(quote: bytes) -> str:
    try:
        parsed = dcap_qvl.parse_quote(quote)
        return f"{parsed.fmspc()} {parsed.ca()}"
    except (ValueError, RuntimeError) as error:
        raise Refusal(
            Reason.REFUSED, f"the quote is not valid: {evidence.one_line(error)}"
        ) from None


class CollateralCache:
    def __init__(self, url: str, database: Database, in_transaction: InTransaction) -> None:
        self._url, self._database, self._in_transaction = url, database, in_transaction
        self._fetches: dict[str, asyncio.Task[str | None]] = {}
        self._complaints = Ration(5)

    async def _fetch(self, platform: str, quote: bytes) -> str | None:
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                fields = json.loads((await evidence.fetch(self._url, quote)).to_json())
            # That is one machine's own, and would be preferred to the chain in another's quote.
            fields.pop("pck_certificate_chain", None)
            text = json.dumps(fields)
            await self._in_transaction(
                lambda: self._database.run(
                    "INSERT INTO collateral VALUES (?, ?, ?) ON CONFLICT (platform)"
                    " DO UPDATE SET fetched = excluded.fetched, json = excluded.json",
                    *(platform, time.time(), text),
                )
            )
            return text
        except (ValueError, RuntimeError, TimeoutError, Error) as error:
            if self._complaints.take():
                cause = evidence.one_line(error) or "no answer"
                say(f"cannot fetch collateral for {platform}: {cause}")
            return None
        finally:
            del self._fetches[platform]

    async def get(self, quote: bytes) -> dcap_qvl.QuoteCollateralV3:
        platform = platform_of(quote)
        kept = await self._in_transaction(
            lambda: self._database.row(
                "SELECT fetched, json FROM collateral WHERE platform = ?", platform
            )
        )
        fetched, text = kept or (0, None)
        if abs(time.time() - fetched) >= FRESH_SECONDS:
            if platform not in self._fetches and (text or len(self._fetches) < MOST_FETCHES):
                self._fetches[platform] = asyncio.create_task(self._fetch(platform, quote))
            if fetch := self._fetches.get(platform):
                await asyncio.wait([fetch], timeout=REFRESH_SECONDS if text else None)
                text = (fetch.result() if fetch.done() else None) or text
        if not text:
            raise evidence.NoCollateral(f"there is no collateral for {platform}")
        return dcap_qvl.QuoteCollateralV3.from_json(text)
