"""Nodes that reach the broker through a port mapping."""

import json
import subprocess

from harness import ENVIRONMENT, PROGRAMS, Broker, Case, eventually, reserve_port


def node_in(broker):
    return json.loads(broker.cli("status", "--json").stdout)["nodes"][0]


class OnePort(Case):
    def test_a_node_that_cannot_hear_events_is_served_with_no_retransmission_and_says_where_to_look(self):
        closed = f"tcp://127.0.0.1:{reserve_port(self)}"
        broker = Broker(self, "--ack-timeout", "1m")
        listener = broker.listener("behind-nat", "--events", closed, "product")
        for key in "tea", "milk":
            receipt = json.loads(broker.cli("announce", "--json", "product", "update", key).stdout)
            self.assertEqual((receipt["applied"], receipt["stragglers"]), (1, []))

        self.assertEqual([line["key"] for line in listener.json_lines("event")], ["tea", "milk"])
        self.assertEqual((node_in(broker)["retransmissions"], node_in(broker)["unheard_events"]), (0, closed))
        status = broker.cli("status", "--check")
        self.assertEqual(status.returncode, 0)
        for text in status.stdout, listener.await_log("cannot hear.*")[0]:
            self.assertIn(closed, text)
            self.assertIn("--advertise-events", text)

    def test_nodes_dial_the_advertised_address_and_go_back_to_it_when_it_works(self):
        control, events = reserve_port(self), reserve_port(self)
        flags = "--advertise-events", f"tcp://*:{events}"
        broker = Broker(self, *flags, listen=f"tcp://127.0.0.1:{control}")
        listener = broker.listener("mapped", "product")
        eventually(lambda: node_in(broker)["unheard_events"] == f"tcp://127.0.0.1:{events}", "the address")
        listener.await_log("cannot hear")

        broker.stop()
        broker = Broker(self, *flags, listen=f"tcp://127.0.0.1:{control}", events=f"tcp://127.0.0.1:{events}")
        eventually(lambda: json.loads(broker.cli("status", "--json").stdout)["nodes"], "the node")
        eventually(lambda: node_in(broker)["unheard_events"] == "", "broadcasts to be heard")

    def test_a_list_or_a_port_of_0_is_refused_with_the_cause(self):
        for flag, value, cause in [("--events", "tcp://a:7571,tcp://b:7571", "not a list.*--advertise-events"),
                                   ("--listen", "a:7570,b:7570", "not a list"),
                                   ("--advertise-events", "tcp://a:0", "name the port"),
                                   ("--advertise-events", "inproc://a", "no other process")]:
            result = subprocess.run([PROGRAMS / "wipecast-broker", "--check-config", flag, value], env=ENVIRONMENT,
                                    capture_output=True, text=True)
            self.assertEqual(result.returncode, 2)
            self.assertRegex(result.stderr, cause)
