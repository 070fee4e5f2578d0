/* SPDX-License-Identifier: GPL-2.0 */
/* The `parse` functions of the table of settings. A flag and its key share one. */
#ifndef LOADER_SETTINGS_PARSERS_PARSERS_H
#define LOADER_SETTINGS_PARSERS_PARSERS_H

#include "loader/settings/setting.h"

/* general.c */
setting_parser parse_bounded_number, parse_memory, parse_xfrm, parse_strace;
/* The first stores the number of a choice in the row's `value`, from `least` on; the other, it. */
setting_parser parse_choice, parse_name;
/* For a parser to return. It lasts until the next call. */
const char *problem_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* program.c */
setting_parser parse_program, parse_argument, parse_variable, parse_workdir, parse_user;
setting_parser parse_hostname, parse_sysctl, parse_signal;
setting_parser parse_owner_key, parse_secret_file, parse_secret_variable;
setting_parser parse_attach_key, parse_attach_command;

/* disks.c */
setting_parser parse_mount_point, parse_root_hash, parse_offset, parse_sector_size, parse_file_size;

/* folders.c */
setting_parser parse_folder;

/* key_service.c */
setting_parser parse_key_service, parse_instance, parse_tls_name;

/* network.c */
setting_parser parse_card, parse_card_address, parse_card_mac, parse_published_ports;
setting_parser parse_bare_address, parse_tunnel_address, parse_allowed_network, parse_port;
setting_parser parse_peer_key, parse_endpoint, parse_name_server, parse_listener;

#endif
