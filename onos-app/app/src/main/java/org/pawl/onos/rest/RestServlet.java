package org.pawl.onos.rest;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.onlab.osgi.DefaultServiceDirectory;
import org.onlab.osgi.ServiceNotFoundException;
import org.onosproject.store.service.StorageException;
import org.pawl.onos.ChainService;
import org.pawl.orchestrator.admission.Body;
import org.pawl.orchestrator.admission.Limits;
import org.pawl.orchestrator.admission.Rejection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Everything under /onos/pawl. The container has authenticated the user, as web.xml says. */
public final class RestServlet extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final Logger LOG = LoggerFactory.getLogger(RestServlet.class);
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; "
            + "connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
            + "frame-ancestors 'none'";

    // A client that is still sending when the connection closes never sees the answer.
    private static final long MOST_DISCARDED = 64L << 20;

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        Answer answer;
        try {
            answer = answer(request);
        } catch (Rejection rejection) {
            answer = Answer.error(rejection.status(), rejection.getMessage());
        } catch (ServiceNotFoundException absent) {
            answer = Answer.error(HttpServletResponse.SC_SERVICE_UNAVAILABLE,
                    "the application is starting or stopping");
        } catch (StorageException failure) {
            LOG.warn("ONOS's store failed a request", failure);
            answer = Answer.error(HttpServletResponse.SC_SERVICE_UNAVAILABLE,
                    "ONOS's store does not answer, and a change may or may not have been made");
        } catch (RuntimeException failure) {
            LOG.error("A request failed", failure);
            answer = Answer.error(HttpServletResponse.SC_INTERNAL_SERVER_ERROR,
                    "an internal error, which ONOS's log describes");
        }
        discard(request.getInputStream());
        answer.with("Content-Security-Policy", POLICY)
                .with("X-Content-Type-Options", "nosniff")
                .with("Cache-Control", "no-store")
                .write(response);
    }

    private static Answer answer(HttpServletRequest request) throws IOException {
        String method = "HEAD".equals(request.getMethod()) ? "GET" : request.getMethod();
        String path = Objects.requireNonNullElse(request.getPathInfo(), "/");
        authorize(request, method);
        if (Page.owns(path)) {
            return "GET".equals(method) ? Page.get(path) : notAllowed("GET");
        }
        List<Route> routes = Routes.ALL.stream().filter(route -> route.match(path).isPresent())
                .collect(Collectors.toList());
        if (routes.isEmpty()) {
            throw Rejection.missing("there is nothing at " + Rejection.quote(path)
                    + ": /onos/pawl/openapi.json lists the paths");
        }
        for (Route route : routes) {
            if (route.method().equals(method)) {
                return route.handle(DefaultServiceDirectory.getService(ChainService.class), path,
                        Objects.requireNonNullElse(request.getQueryString(), ""),
                        Body.parse(request.getInputStream().readNBytes(Limits.BODY_BYTES + 1)));
            }
        }
        return notAllowed(routes.stream().map(Route::method).collect(Collectors.joining(", ")));
    }

    // A browser sends its remembered password even with a form that another site submits.
    private static void authorize(HttpServletRequest request, String method) {
        boolean isAdmin = request.isUserInRole("admin");
        if (!isAdmin && !("GET".equals(method) && request.isUserInRole("viewer"))) {
            throw new Rejection(HttpServletResponse.SC_FORBIDDEN, "this needs the admin role");
        }
        String origin = request.getHeader("Origin");
        if (!"GET".equals(method) && origin != null
                && !origin.replaceFirst("^https?://", "")
                        .equalsIgnoreCase(request.getHeader("Host"))) {
            throw new Rejection(HttpServletResponse.SC_FORBIDDEN,
                    "a page of another origin may not make changes");
        }
    }

    private static Answer notAllowed(String methods) {
        return Answer.error(HttpServletResponse.SC_METHOD_NOT_ALLOWED, "this path takes " + methods)
                .with("Allow", methods);
    }

    private static void discard(InputStream in) throws IOException {
        byte[] buffer = new byte[1 << 14];
        long total = 0;
        for (int count = 0; count >= 0 && total < MOST_DISCARDED; count = in.read(buffer)) {
            total += count;
        }
    }
}
