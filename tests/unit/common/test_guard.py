"""The guard's ranges. Nothing here connects anywhere."""

from ipaddress import ip_address, ip_network

import pytest

from ringcrawl.node.common.addresses import is_public, literal_address, permitted, refusal, seed_may_allow

PUBLIC = """
    1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
    2606:4700::1 2001:4860::1 ::ffff:1.1.1.1 64:ff9b::1.1.1.1 2002:101:101::1
"""
NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254
    172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 ::1.1.1.1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::ffff:0:10.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 2002:7f00:1::1 3fff::1 5f00::1 fc00::1 fd00:ec2::254
    fe80::1 fe80::1%eth0 fec0::1 ff02::1
"""


@pytest.mark.parametrize("address", PUBLIC.split())
def test_public(address):
    assert is_public(ip_address(address))
    assert permitted(ip_address(address), [])


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_not_public(address):
    assert not is_public(ip_address(address))
    assert not permitted(ip_address(address), [])


def test_networks_permit_what_they_cover_and_no_more():
    networks = [ip_network("10.1.0.0/16"), ip_network("fd00:1::/32")]
    for address in ["10.1.2.3", "::ffff:10.1.2.3", "fd00:1::5"]:
        assert permitted(ip_address(address), networks)
    for address in ["10.2.0.1", "127.0.0.1", "fd00:2::5", "::10.1.2.3"]:
        assert not permitted(ip_address(address), networks)


def test_literal_addresses():
    for host in ["127.0.0.1", "localhost", "localhost.", "app.localhost", "a.b.localhost."]:
        assert literal_address(host) == ip_address("127.0.0.1")
    assert literal_address("[::1]") == ip_address("::1")
    for host in ["site.test", "notlocalhost", "localhost.test", "127.0.0.1.test"]:
        assert literal_address(host) is None


def test_a_seed_allows_only_loopback_and_private_addresses():
    for host in ["localhost", "127.3.2.1", "10.0.0.1", "172.16.0.1", "192.168.0.1", "[::1]", "[fd12::1]"]:
        assert seed_may_allow(host)
    for host in ["intranet", "169.254.169.254", "[::ffff:a9fe:a9fe]", "[fe80::1]", "[fd00:ec2::254]", "0.0.0.0"]:
        assert not seed_may_allow(host)


def test_a_refusal_says_what_would_allow_it():
    advice = 'not a public address; to fetch from it, add "10.0.0.7/32" to allow_networks'
    assert refusal("10.0.0.7", ip_address("10.0.0.7")) == f"10.0.0.7 is {advice}"
    assert refusal("wiki.test", ip_address("10.0.0.7")) == f"wiki.test is at 10.0.0.7, which is {advice}"
