package org.pawl.onos.rest;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.servlet.http.HttpServletResponse;
import org.pawl.orchestrator.admission.Rejection;
import org.pawl.orchestrator.model.Json;

/** A response, before it is written. */
final class Answer {
    private static final String JSON = "application/json";

    private final int status;
    private final byte[] body;
    private final Map<String, String> headers = new LinkedHashMap<>();

    private Answer(int status, byte[] body) {
        this.status = status;
        this.body = body;
    }

    static Answer empty(int status) {
        return new Answer(status, new byte[0]);
    }

    static Answer json(int status, Object value) {
        String text = Json.tree(value).toPrettyString() + "\n";
        return new Answer(status, text.getBytes(StandardCharsets.UTF_8)).with("Content-Type", JSON);
    }

    static Answer error(int status, String cause) {
        return json(status, Map.of("error", cause));
    }

    /** A file of the bundle. Throws Rejection if there is none. */
    static Answer resource(String path, String type) {
        try (InputStream in = Answer.class.getResourceAsStream(path)) {
            if (in == null) {
                throw Rejection.missing("there is no such file");
            }
            return new Answer(HttpServletResponse.SC_OK, in.readAllBytes())
                    .with("Content-Type", type);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    Answer with(String header, String value) {
        headers.put(header, value);
        return this;
    }

    void write(HttpServletResponse response) throws IOException {
        response.setStatus(status);
        headers.forEach(response::setHeader);
        if (status != HttpServletResponse.SC_NO_CONTENT) {
            response.setContentLength(body.length);
            response.getOutputStream().write(body);
        }
    }
}
