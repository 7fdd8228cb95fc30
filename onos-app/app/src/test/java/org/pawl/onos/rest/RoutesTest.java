package org.pawl.onos.rest;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.pawl.orchestrator.admission.Rejection;

class RoutesTest {
    @Test
    void theOpenApiDocumentHasExactlyTheRoutesAndTheirParameters() throws IOException {
        Map<String, List<String>> documented = new TreeMap<>();
        JsonNode paths = new ObjectMapper().readTree(Routes.class.getResource("/openapi.json"))
                .path("paths");
        paths.fields().forEachRemaining(path -> path.getValue().fields().forEachRemaining(item -> {
            if (item.getValue().has("responses")) {
                documented.put(item.getKey().toUpperCase(Locale.ROOT) + " " + path.getKey(),
                        item.getValue().path("parameters").findValuesAsText("name"));
            }
        }));
        assertEquals(documented, Routes.ALL.stream().collect(
                Collectors.toMap(route -> route.method() + " " + route.path(), Route::parameters)));
    }

    @ParameterizedTest
    @CsvSource({"/ui/../ui/index.html", "/ui//index.html", "/ui/index", "/ui/nothing.js"})
    void thePageServesOnlyItsOwnFiles(String path) {
        assertEquals(404, assertThrows(Rejection.class, () -> Page.get(path)).status());
    }
}
