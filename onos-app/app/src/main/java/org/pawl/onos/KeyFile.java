package org.pawl.onos;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;
import org.pawl.orchestrator.admission.Rejection;
import org.pawl.orchestrator.link.TcpPeers;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The shared key, read anew each time so that a fix needs no restart. Any thread may call. */
final class KeyFile {
    private static final Logger LOG = LoggerFactory.getLogger(KeyFile.class);
    private static final int LONGEST = 4096;

    private final Supplier<Path> path;
    private String problem = "";

    KeyFile(Supplier<Path> path) {
        this.path = path;
    }

    /** Throws Rejection with the cause, which is logged once. */
    synchronized byte[] read() {
        Path file = path.get();
        String cause;
        try {
            byte[] key = parse(file);
            if (!problem.isEmpty()) {
                LOG.info("The key file {} is usable now", file);
            }
            problem = "";
            return key;
        } catch (AccessDeniedException denied) {
            cause = "ONOS may not read it";
        } catch (IOException | IllegalArgumentException bad) {
            cause = bad.getMessage();
        }
        String message = "the key file " + file + " is unusable: " + cause
                + ". Put the agents' key there, or change the setting keyFile";
        if (!message.equals(problem)) {
            LOG.error("Chains cannot be deployed, since {}", message);
        }
        problem = message;
        throw Rejection.unavailable(message);
    }

    /** Why the last read failed. */
    synchronized Optional<String> problem() {
        return Optional.of(problem).filter(text -> !text.isEmpty());
    }

    private static byte[] parse(Path file) throws IOException {
        if (!Files.isRegularFile(file)) {
            throw new IOException(
                    Files.exists(file) ? "it is not a regular file" : "there is no such file");
        }
        try (InputStream in = Files.newInputStream(file)) {
            byte[] saved = in.readNBytes(LONGEST + 1);
            if (saved.length > LONGEST) {
                throw new IOException("it is larger than " + LONGEST / 1024 + " KiB");
            }
            return TcpPeers.parseKey(new String(saved, StandardCharsets.UTF_8));
        }
    }
}
