package org.pawl.orchestrator.admission;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Json;
import org.pawl.orchestrator.model.State;
import org.pawl.orchestrator.model.Trunk;

class InventoryTest {
    private static final JsonNode LINK = Office.json("{'one': 'a/9', 'other': 'b/9'}");

    private final Office office = new Office();
    private final Inventory inventory = office.inventory;

    @BeforeEach
    void addHosts() {
        office.addHost(0, "a");
        office.addHost(1, "b");
        inventory.addLink(LINK);
    }

    @ParameterizedTest
    @CsvSource(quoteCharacter = '`', value = {
        "h0, x:1,         a/5,  409, duplicate name",
        "h2, h0:1,        a/5,  409, belongs to host 'h0'",
        "h2, x:65536,     a/5,  400, ADDRESS:PORT",
        "h2, 1.2.3.400:1, a/5,  400, IPv4 address",
        "h2, x:1,         c/5,  400, unknown port",
        "h2, x:1,         b/9,  409, belongs to the link",
        "h2, x:1,         a/2,  409, an end of chain 'c'"})
    void refusesABadHost(String name, String agent, String port, int status, String cause) {
        office.chains.create(Office.chain(""));
        office.checkRefused(status, cause,
                () -> inventory.addHost(
                        Json.tree(Map.of("name", name, "agent", agent, "port", port))));
    }

    @Test
    void removesAHostOnlyOnceItsNodeHasFailed() {
        Chain chain = office.chains.create(
                Office.chain("'middleboxes': [{'type': 'monitor', 'host': 'h0'}]"));
        office.deploy(chain, State.PROTECTED);
        office.checkRefused(409, "in use by chain 'c'", () -> inventory.removeHost("h0"));

        office.deploy(chain, State.NO_SPARE, 0);
        inventory.removeHost("h0");
        assertTrue(office.records.desired().host("h0").isEmpty());
        assertNull(office.records.desired().chains().get(0).middleboxes().get(0).host());
    }

    @Test
    void keepsAHostUntilADeletedChainsNodesHaveStopped() {
        office.statuses.put("h0:1", Office.json("{'nodes': [{'chain': 'gone'}]}"));
        office.checkRefused(409, "try again", () -> inventory.removeHost("h0"));
    }

    @Test
    void removesALinkOnlyIfThereIsAnotherWay() {
        office.deploy(office.chains.create(Office.chain("")), State.PROTECTED);
        office.checkRefused(409, "in use by chain 'c'", () -> inventory.removeLink(LINK));

        Trunk other = inventory.addLink(Office.json("{'one': 'b/8', 'other': 'a/8'}"));
        inventory.removeLink(LINK);
        assertEquals(List.of(other), office.records.desired().trunks());
    }
}
