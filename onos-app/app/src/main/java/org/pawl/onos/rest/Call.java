package org.pawl.onos.rest;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.pawl.orchestrator.admission.Rejection;
import org.pawl.orchestrator.model.Json;

/** A request, as a route's handler sees it. */
final class Call {
    private final List<String> variables;
    private final Map<String, String> query = new LinkedHashMap<>();
    private final JsonNode body;

    /** Throws Rejection for a parameter that is not {@code known}. */
    Call(List<String> variables, String queryString, List<String> known, JsonNode body) {
        this.variables = variables;
        this.body = body;
        // The container's own parser would take a JSON body that curl sent for a form.
        for (String pair : queryString.split("&")) {
            if (!pair.isEmpty()) {
                String[] parts = pair.split("=", 2);
                addParameter(decode(parts[0]), parts.length == 1 ? "" : decode(parts[1]), known);
            }
        }
    }

    /** What stood for the path's variable at that index. */
    String variable(int index) {
        return variables.get(index);
    }

    JsonNode body() {
        return body;
    }

    /** Not every client can send a body with DELETE. */
    JsonNode bodyOrQuery() {
        if (!query.isEmpty() && !body.isMissingNode()) {
            throw Rejection.invalid("give either a body or parameters");
        }
        return query.isEmpty() ? body : Json.tree(query);
    }

    Optional<String> text(String parameter) {
        return Optional.ofNullable(query.get(parameter));
    }

    boolean flag(String parameter) {
        return Boolean.parseBoolean(matching(parameter, "true|false", "false", "true or false"));
    }

    long number(String parameter) {
        return Long.parseLong(matching(parameter, "[0-9]{1,18}", "0", "a whole number"));
    }

    private String matching(String parameter, String form, String otherwise, String expected) {
        String value = text(parameter).orElse(otherwise);
        if (!value.matches(form)) {
            throw Rejection.invalid("the parameter " + parameter + " must be " + expected);
        }
        return value;
    }

    private void addParameter(String name, String value, List<String> known) {
        if (!known.contains(name)) {
            throw Rejection.invalid("unknown parameter " + Rejection.quote(name) + ": this takes "
                    + (known.isEmpty() ? "none" : String.join(", ", known)));
        }
        if (query.put(name, value) != null) {
            throw Rejection.invalid("the parameter " + name + " is given twice");
        }
    }

    private static String decode(String text) {
        try {
            return URLDecoder.decode(text, StandardCharsets.UTF_8);
        } catch (IllegalArgumentException malformed) {
            throw Rejection.invalid("the query has a bad escape in " + Rejection.quote(text));
        }
    }
}
