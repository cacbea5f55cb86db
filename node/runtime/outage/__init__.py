"""Telling an outage of the node's own resolver, uplink or proxy from the failure of a site, and waiting it out."""
