# SPDX-License-Identifier: GPL-2.0
"""The service's side of a start: from an enclave's greeting to its verdict."""

import asyncio
import dataclasses
import hashlib
import ipaddress
import socket
import ssl
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ..host import Error
from ..production import attested, channel, evidence
from ..production.channel import SIZE, frame
from ..production.delivery import Secrets, pack_delivery
from . import audit, certificates, claims, formats, leases, protocol
from .audit import Entry
from .claims import Start
from .collateral import CollateralCache
from .connection import Broken, Connection
from .crowd import Crowd
from .database import Database, Unavailable
from .folder import Folder
from .needs import Needs, tunnel_label, unwrap_secrets
from .protocol import Reason, Refusal
from .reporter import Ration, say, say_entries

Result = TypeVar("Result")

# Connections whose quote is not yet verified, and those whose quote is.
MOST_STRANGERS, MOST_ENCLAVES = 2048, 1024
# To show a quote and finish the handshake; to have it verified; for any later step.
GREETING_SECONDS, APPRAISAL_SECONDS, STEP_SECONDS = 10, 25, 120
LEASE_POLL_SECONDS = 0.25
GO_ON = SIZE.pack(Reason.NONE)


def network_of(address: str) -> str:
    """One machine may have a whole /64 of IPv6."""
    found = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(found, ipaddress.IPv4Address):
        return address
    return str(found.ipv4_mapped or ipaddress.ip_network((found, 64), strict=False))


@dataclasses.dataclass
class Caller:
    """What is known of the other end so far."""

    connection: Connection
    address: str
    instance: str = ""
    # By the disks' numbers, as its host has told it.
    drive_sizes: tuple[int, ...] = ()
    is_verified: bool = False


class Starts:
    def __init__(
        self, database: Database, folder: Folder, risks: evidence.Risks, lifetime: float, room: int
    ) -> None:
        """`room` is how many connections can be open."""
        self._database, self._folder, self._risks = database, folder, risks
        self._lifetime = lifetime
        self._tls = channel.client_context(folder.owner)
        self._strangers = Crowd(min(MOST_STRANGERS, room * 2 // 3))
        self._enclaves = Crowd(min(MOST_ENCLAVES, room // 3))
        self._strangers_entries, self._complaints = Ration(20), Ration(5)
        self._clerk, self._appraiser = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._formatter = ThreadPoolExecutor(1)
        self._cache = (
            CollateralCache(risks.collateral, database, self._in_transaction)
            if isinstance(risks.collateral, str)
            else None
        )

    async def _in_transaction(self, work: Callable[[], Result], writes: bool = True) -> Result:
        def transact() -> Result:
            with self._database.transaction(writes=writes):
                return work()

        return await asyncio.get_running_loop().run_in_executor(self._clerk, transact)

    async def _log(self, caller: Caller, event: str, text: str) -> None:
        if caller.is_verified or self._strangers_entries.take():
            detail = f"{text}; from {caller.address}"
            entry = Entry(caller.instance, event, detail, not caller.is_verified)
            say(str(entry))
            await self._in_transaction(lambda: audit.record(self._database, entry))

    async def serve(self, peer: socket.socket, address: str) -> None:
        """Whatever is not refused may try again, so any other trouble just ends the connection."""
        caller = Caller(Connection(peer), address)
        try:
            with self._strangers.member(network_of(address)):
                if not (admitted := await self._or_refuse(caller, self._admit(caller))):
                    return
            with self._enclaves.member(caller.instance):
                await self._or_refuse(caller, self._supply(caller, admitted))
        except (OSError, claims.LeaseLost):
            pass
        except Error as error:
            if self._complaints.take():
                say(f"cannot serve {address}: {error}")

    async def _or_refuse(self, caller: Caller, step: Awaitable[Result]) -> Result | None:
        try:
            return await step
        except Refusal as refusal:
            await self._log(caller, "refused", str(refusal))
            async with asyncio.timeout(GREETING_SECONDS):
                await caller.connection.send(SIZE.pack(refusal.reason))
                # Closing first could reset the connection before the enclave has read that.
                await caller.connection.receive(1)
            return None

    async def _greet(self, caller: Caller) -> tuple[bytes, bytes | None]:
        """Returns the quote, and the key that the other end has proved to hold."""
        connection = caller.connection
        if await connection.receive(len(protocol.GREETING)) != protocol.GREETING:
            raise Broken("it is not an enclave")
        quote = await connection.receive_frame(channel.MAX_QUOTE_SIZE)
        try:
            key = channel.wireguard_key_of(await connection.start_tls(self._tls))
            name = await connection.receive_frame(protocol.MAX_INSTANCE_SIZE)
            sizes = await connection.receive_frame(protocol.MAX_DISKS * protocol.DRIVE_SIZE.size)
        except ssl.SSLError as error:
            if error.reason == "SSLV3_ALERT_BAD_CERTIFICATE":
                await self._log(caller, "refused", "it was signed for another [owner]")
            raise
        if not protocol.INSTANCE.fullmatch(instance := name.decode("latin-1")):
            raise Refusal(Reason.REFUSED, "it gave no proper name of an instance")
        caller.instance, caller.drive_sizes = instance, protocol.parse_drive_sizes(sizes)
        return quote, key

    def _look_up(self, instance: str, mrenclave: str) -> Needs:
        row = self._database.row(
            "SELECT needs, retired FROM bundles WHERE instance = ? AND mrenclave = ?",
            *(instance, mrenclave),
        )
        if row and not row[1]:
            return Needs.from_json(row[0])
        if not self._database.row("SELECT 1 FROM instances WHERE name = ?", instance):
            raise Refusal(Reason.REFUSED, "there is no such instance; see `rkt-io keys add`")
        fate = "is retired" if row else "was never added to this instance"
        raise Refusal(Reason.REFUSED, f"the bundle {leases.short(mrenclave)} {fate}")

    async def _appraise(self, instance: str, quote: bytes) -> tuple[Needs, evidence.Evidence]:
        try:
            mrenclave = evidence.identity_in(quote).mrenclave.hex()
            needs = await self._in_transaction(lambda: self._look_up(instance, mrenclave), False)
            policy = self._risks.policy_for(needs.identity)
            evidence.examine(quote, policy, protocol.REPORT_LABEL)
            if self._cache:
                policy = dataclasses.replace(policy, collateral=await self._cache.get(quote))
            return needs, await asyncio.get_running_loop().run_in_executor(
                self._appraiser, evidence.appraise, quote, policy, protocol.REPORT_LABEL
            )
        except (Refusal, Unavailable, evidence.NoCollateral):
            raise
        except Error as error:
            raise Refusal(Reason.REFUSED, str(error)) from None

    async def _admit(self, caller: Caller) -> Start:
        async with asyncio.timeout(GREETING_SECONDS):
            quote, key = await self._greet(caller)
        # Quotes are public, so this cheap check comes before the dear ones.
        if not key or quote[: evidence.QUOTE.size][-len(key) :] != key:
            raise Refusal(Reason.REFUSED, "it does not have the key in its quote")
        async with asyncio.timeout(APPRAISAL_SECONDS):
            needs, found = await self._appraise(caller.instance, quote)
        caller.is_verified = True
        origin = ", ".join((f"from {caller.address}", *evidence.doubts(found)))
        return Start(
            caller.instance, self._folder.session_name(caller.instance, key), needs, origin
        )

    def _secrets(self, start: Start) -> tuple[Secrets, bytes]:
        """With a token that tells the instance from any earlier one of its name."""
        self._look_up(start.instance, start.mrenclave)
        ((wrapped, drawn),) = self._database.rows(
            "SELECT secrets, tunnel_key FROM bundles JOIN instances ON name = instance"
            " WHERE name = ? AND mrenclave = ?",
            *(start.instance, start.mrenclave),
        )
        token = hashlib.sha256(drawn).digest()[: protocol.TOKEN_SIZE]
        return unwrap_secrets(self._folder, start.instance, start.mrenclave, wrapped), token

    async def _await_lease(self, caller: Caller, start: Start) -> tuple[bytes, Secrets, bytes]:
        """Returns the session that had it last, too."""

        def look() -> tuple[bytes, Secrets, bytes] | None:
            last = leases.holder(self._database, start.instance)
            is_free = leases.is_free(self._database, start.instance, start.session)
            return (last, *self._secrets(start)) if is_free else None

        is_logged = False
        while not (found := await self._in_transaction(look, False)):
            if not is_logged:
                await self._log(caller, "waiting", "another run holds the lease")
                is_logged = True
            async with asyncio.timeout(GREETING_SECONDS):
                await caller.connection.send(SIZE.pack(protocol.LEASE_HELD))
            await asyncio.sleep(LEASE_POLL_SECONDS)
        return found

    async def _orders(self, caller: Caller, start: Start, secrets: Secrets) -> list[bytes]:
        """One for each fresh disk, which is empty unless that is to be formatted."""
        disks = start.needs.fresh_disks
        due = await self._in_transaction(lambda: formats.due(self._database, start.instance), False)
        sizes = {at: caller.drive_sizes[number] for number, at in disks.items() if at in due}
        if not sizes:
            return [b""] * len(disks)
        orders = await asyncio.get_running_loop().run_in_executor(
            self._formatter, formats.make_orders, secrets.disk_keys, sizes
        )
        await self._log(caller, "formatting", f"if blank, the disk at {', '.join(orders)}")
        return [orders.get(at, b"") for at in disks.values()]

    async def _has_failed(self, caller: Caller) -> bool:
        if verdict := await caller.connection.receive_frame(channel.MAX_VERDICT_SIZE):
            await self._log(caller, "failed", verdict.decode(errors="replace"))
        return bool(verdict)

    def _grant(self, start: Start, claim: bytes, request: bytes) -> tuple[list[Entry], bytes]:
        database, folder, name = self._database, self._folder, start.instance
        disks = protocol.parse_claim(claim[protocol.TOKEN_SIZE :], list(start.needs.fresh_disks))
        try:
            subject = attested.parse(request) if start.needs.tls_names else None
        except Error as error:
            raise Refusal(Reason.REFUSED, str(error)) from None
        entries = claims.claim_instance(database, folder, start, disks, subject, self._lifetime)
        secrets, token = self._secrets(start)
        if not claim.startswith(token):
            raise Refusal(Reason.REFUSED, "it has the keys of an instance that was removed since")
        ((wrapped,),) = database.rows("SELECT tunnel_key FROM instances WHERE name = ?", name)
        # A bundle without a tunnel has no use for it, and might be the one that is broken into.
        tunnel_key = (
            folder.unwrap(wrapped, tunnel_label(name)) if start.needs.has_tunnel else bytes(32)
        )
        files = [name.encode()]
        files += [certificates.current(database, name), folder.authority.pem] if subject else []
        files += [secrets.values[each] for each in start.needs.secrets]
        keys = start.session + folder.session_key(start.session) + tunnel_key
        return entries, keys + b"".join(map(frame, files))

    async def _supply(self, caller: Caller, start: Start) -> None:
        connection = caller.connection
        predecessor, secrets, token = await self._await_lease(caller, start)
        start = dataclasses.replace(start, predecessor=predecessor)
        async with asyncio.timeout(STEP_SECONDS):
            keys = [secrets.disk_keys[at] for at in start.needs.encrypted_disks]
            keys += await self._orders(caller, start, secrets)
            await connection.send(GO_ON + frame(pack_delivery(keys) + token))
            if await self._has_failed(caller):
                return
            claim = await connection.receive_frame(protocol.MAX_CLAIM_SIZE)
            request = await connection.receive_frame(protocol.MAX_REQUEST_SIZE)
        entries, grant = await self._in_transaction(lambda: self._grant(start, claim, request))
        say_entries(entries)
        async with asyncio.timeout(STEP_SECONDS):
            await connection.send(GO_ON + frame(grant))
            await self._has_failed(caller)
