// SPDX-License-Identifier: GPL-2.0
/* The parser of wg-quick's files: the values, each mistake's line, and random damage. */
#include "check.h"
#include "host/buffer.c"
#include "host/report.c"
#include "loader/settings/files/inputs.c"
#include "loader/settings/files/text_file.c"
#include "host/values.c"
#include "loader/settings/files/wireguard_file.c"

/* 32 bytes of 1, and of 2. */
#define KEY_1 "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="
#define KEY_2 "AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI="
#define START "[Interface]\nPrivateKey = " KEY_1 "\nAddress = 10.9.0.2/24\n"
#define WITH_PEER START "[Peer]\nPublicKey = " KEY_2 "\n"

static const char good[] =
	"\xef\xbb\xbf# A comment\r\n"
	"[ interface ]\r\n"
	"\tprivatekey=" KEY_1 " # ours\n"
	"Address = 10.9.0.2/24,\xc2\xa0"
	"fd09::2,\n"
	"Address = 10.8.0.2\n"
	"DNS = 10.9.0.1, example.org\n"
	"ListenPort = 51820\nMTU = 1380\nFwMark = 0xca6c\nTable = auto\n"
	"SaveConfig = true\n"
	"PostUp =\n"
	"[Peer]\n"
	"PublicKey = " KEY_2 "\n"
	"PresharedKey = " KEY_1 "\n"
	"AllowedIPs = 0.0.0.0/0, ::/0\nAllowedIPs = 10.9.0.1\n"
	"Endpoint = [2001:db8::1]:7\n"
	"PersistentKeepalive = 25\n"
	"[Peer]\nPublicKey = " KEY_1 "\nAllowedIPs =\nEndpoint = vpn.example.org:8";

static struct wireguard_file file;

static bool parse(const char *text)
{
	char *copy = strdup(text);
	bool result;

	wireguard_file_wipe(&file);
	result = wireguard_file_parse(&file, copy);
	free(copy);
	CHECK(result || (*file.problem && !strstr(file.problem, "AQEBAQEBAQEBAQEBAQEBAQEBA")));
	return result;
}

static void test_values(void)
{
	const struct launch_address *allowed;
	const struct launch_peer *peer;

	CHECK(parse(good));
	CHECK(file.settings.private_key[0] == 1 && file.settings.private_key[31] == 1);
	CHECK(file.settings.port == 51820 && file.settings.mtu == 1380 &&
	      file.settings.mark == 0xca6c);
	CHECK(file.addresses.count == 3 && file.name_servers.count == 1 && file.peer_count == 2);
	CHECK(file.addresses.items[0].prefix == 24 && file.addresses.items[1].prefix == 128);
	CHECK(!strcmp(file.search_domains.bytes, "example.org"));

	peer = &file.peers[0].settings;
	CHECK(peer->public_key[31] == 2 && peer->preshared_key[31] == 1);
	CHECK(peer->endpoint.version == 6 && peer->port == 7 && peer->keepalive_seconds == 25);
	allowed = (const void *)file.peers[0].allowed.bytes;
	CHECK_EQ(file.peers[0].allowed.size, 3 * sizeof(*allowed));
	CHECK(!allowed[0].prefix && allowed[1].version == 6 && allowed[2].prefix == 32);
	CHECK(!strcmp(file.peers[1].host.bytes, "vpn.example.org") && !file.peers[1].allowed.size);
}

static void test_mistakes(void)
{
	static const struct {
		const char *text;
		unsigned int line;
		const char *cause;
	} mistakes[] = {
		{ "", 0, "no PrivateKey" },
		{ "[Interface]\nPostUp = wg set %i private-key key", 2, "runs no hooks" },
		{ "[Interface]\nPrivateKey = " KEY_1, 0, "no Address" },
		{ "PrivateKey = " KEY_1, 1, "belongs under [Interface]" },
		{ "[Interface]\nPrivateKey = A" KEY_1, 2, "base64" },
		{ "[Interface]\nPrivateKey: " KEY_1, 2, "NAME = VALUE" },
		{ START "MTU = \"1400\"", 4, "without quotes" },
		{ START "[Peers]", 4, "[Peer]" },
		{ START "ListenPrt = 1", 4, "no setting ListenPrt" },
		{ START "ListenPort = 65536", 4, "ListenPort" },
		{ START "Address = 10.9.0.2/33", 4, "Address" },
		{ START "Address = 10.9.0.2 10.9.0.3", 4, "between commas" },
		{ START "DNS = 10.9.0.1.1", 4, "DNS" },
		{ START "FwMark = 0x100000000", 4, "FwMark" },
		{ START "Table = off", 4, "Table" },
		{ START "Endpoint = 192.0.2.1:1", 4, "belongs under [Peer]" },
		{ START "\n[Peer]\nAllowedIPs = ::/0", 5, "no PublicKey" },
		{ START "MTU = 1279\nAddress = fd09::2", 0, "1280" },
		{ WITH_PEER "PublicKey = " KEY_1, 6, "one in each [Peer]" },
		{ WITH_PEER "[Peer]\nPublicKey = " KEY_2, 6, "line 4" },
		{ WITH_PEER "Endpoint = 2001:db8::1:7", 6, "[2001:db8::1]" },
		{ WITH_PEER "Endpoint = 192.0.2.300:7", 6, "HOST:PORT" },
		{ WITH_PEER "Endpoint = :7", 6, "HOST:PORT" },
		{ WITH_PEER "PersistentKeepalive = 25s", 6, "seconds" },
	};

	for (size_t i = 0; i < sizeof(mistakes) / sizeof(*mistakes); i++) {
		if (parse(mistakes[i].text) || file.line != mistakes[i].line ||
		    !strstr(file.problem, mistakes[i].cause))
			FAIL("mistake %zu: line %u: %s", i, file.line, file.problem);
	}
}

static void test_damage(void)
{
	static const char syntax[] = "[]=,:/#\n 0";
	unsigned int accepted = 0;

	srandom(1);
	for (int round = 0; round < 10000; round++) {
		char text[sizeof(good)];

		memcpy(text, good, sizeof(good));
		for (int changes = random() % 3; changes >= 0; changes--)
			text[random() % (sizeof(good) - 1)] =
				round % 2 ? syntax[random() % sizeof(syntax)] : random();
		accepted += parse(text);
	}
	CHECK(accepted > 100 && accepted < 9000);
}

int main(void)
{
	test_values();
	test_mistakes();
	test_damage();
	wireguard_file_wipe(&file);
	return 0;
}
