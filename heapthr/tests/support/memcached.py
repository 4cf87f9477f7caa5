"""Debian's memcached under the Valgrind tool."""

import servers
from harness import need, tool_command, tool_environment

# memcached sets its limit on descriptors to its connections, which Valgrind allows only when that
# is the limit already, after the 12 that it takes for itself.
DESCRIPTORS = servers.Memcached.CONNECTIONS + 12


class Memcached(servers.Memcached):
    def __init__(self, folder, *options, user=None):
        prefix = [need("prlimit"), f"--nofile={DESCRIPTORS}", *tool_command(*options)]
        super().__init__(folder, prefix, tool_environment(), user)
