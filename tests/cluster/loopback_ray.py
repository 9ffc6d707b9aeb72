"""Ray's own command line, kept from reaching beyond this machine: `python loopback_ray.py start ...`."""

import os
from unittest import mock

# With this off, Ray's processes use loopback rather than look for a route to a public host.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

if __name__ == "__main__":
    from ray.scripts.scripts import main

    with (
        # The same switch forbids a second node, so this process alone gets the address another way.
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True),
        mock.patch("ray._private.services.get_node_ip_address", return_value="127.0.0.1"),
        # Even when off, the dashboard probes cloud metadata addresses, and reports that it is off.
        mock.patch("ray._private.node.Node.start_api_server"),
        # Nor are these needed, and on a busy machine they start too slowly for Ray's own deadline.
        mock.patch("ray._private.node.Node.start_ray_client_server"),
        mock.patch("ray._private.utils.get_dashboard_dependency_error", return_value=ImportError()),
    ):
        main()
