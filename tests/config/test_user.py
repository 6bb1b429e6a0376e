from boulder.config.user import is_this_machine


def test_only_a_loopback_name_or_address_is_this_machine():
    assert all(map(is_this_machine, ["localhost.", "a.localhost", "127.1", "127.0.0.9", "::1"]))
    others = ["", "localhost.acme.test", "127.0.0.1.acme.test", "127.0.0.1.2", "192.0.2.1"]
    assert not any(map(is_this_machine, others))
