package org.pawl.onos.rest;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.servlet.http.HttpServletResponse;
import org.pawl.orchestrator.admission.Rejection;

/** The static files of the read-only page. */
final class Page {
    // No part of a path may start with a dot, so none leads out of the page's directory.
    private static final Pattern FILE = Pattern.compile("/ui(?:/[\\w-][\\w.-]*){1,4}\\.(\\w+)");
    private static final Map<String, String> TYPES = Map.of(
            "html", "text/html; charset=utf-8",
            "css", "text/css; charset=utf-8",
            "js", "text/javascript; charset=utf-8",
            "svg", "image/svg+xml");

    private Page() {
    }

    static boolean owns(String path) {
        return "/".equals(path) || "/ui".equals(path) || path.startsWith("/ui/");
    }

    static Answer get(String path) {
        if (!path.startsWith("/ui/")) {
            return Answer.empty(HttpServletResponse.SC_FOUND).with("Location", "/onos/pawl/ui/");
        }
        Matcher file = FILE.matcher("/ui/".equals(path) ? "/ui/index.html" : path);
        if (!file.matches() || !TYPES.containsKey(file.group(1))) {
            throw Rejection.missing("there is no such file");
        }
        return Answer.resource(file.group(), TYPES.get(file.group(1)));
    }
}
