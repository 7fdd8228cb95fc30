package org.pawl.onos.rest;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.pawl.onos.ChainService;

/** One operation of the REST interface. */
final class Route {
    /** Carries it out, or throws Rejection. */
    interface Handler {
        Answer handle(ChainService service, Call call);
    }

    private final String method;
    private final String path;
    private final Pattern pattern;
    private final Handler handler;
    private final List<String> parameters;

    /** {@code path} is written as in OpenAPI. {@code parameters} are those of the query. */
    Route(String method, String path, Handler handler, String... parameters) {
        this.method = method;
        this.path = path;
        this.pattern = Pattern.compile(
                path.replace(".", "\\.").replaceAll("\\{\\w+}", "([^/]+)") + "/?");
        this.handler = handler;
        this.parameters = List.of(parameters);
    }

    String method() {
        return method;
    }

    String path() {
        return path;
    }

    List<String> parameters() {
        return parameters;
    }

    /** The values of its variables, if the path is its own. */
    Optional<List<String>> match(String requested) {
        Matcher parts = pattern.matcher(requested);
        return !parts.matches() ? Optional.empty() : Optional.of(
                IntStream.rangeClosed(1, parts.groupCount()).mapToObj(parts::group)
                        .collect(Collectors.toList()));
    }

    Answer handle(ChainService service, String requested, String query, JsonNode body) {
        return handler.handle(service,
                new Call(match(requested).orElseThrow(), query, parameters, body));
    }
}
