package org.pawl.onos;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The component's settings. ChainManager.cfgdef declares them to ONOS. */
final class Settings {
    private static final Logger LOG = LoggerFactory.getLogger(Settings.class);
    private static final int LEAST_TIMEOUT_MS = 20;
    private static final int MOST_TIMEOUT_MS = 60_000;

    private final Path home;
    private volatile String keyFile = "config/pawl.key";
    private volatile Duration failureTimeout = Duration.ofMillis(300);

    /** {@code home} is ONOS's, which holds {@code config/}. */
    Settings(Path home) {
        this.home = home;
    }

    /** A bad value is logged, and the last good one stays. */
    void update(Map<String, ?> properties) {
        keyFile = Objects.toString(properties.get("keyFile"), keyFile).strip();
        String timeout = Objects.toString(properties.get("failureTimeout"),
                Long.toString(failureTimeout.toMillis())).strip();
        int milliseconds = timeout.matches("[0-9]{1,9}") ? Integer.parseInt(timeout) : 0;
        if (milliseconds < LEAST_TIMEOUT_MS || milliseconds > MOST_TIMEOUT_MS) {
            LOG.error("failureTimeout must be from {} to {} ms, and stays at {}", LEAST_TIMEOUT_MS,
                    MOST_TIMEOUT_MS, failureTimeout.toMillis());
        } else {
            failureTimeout = Duration.ofMillis(milliseconds);
        }
    }

    Path keyFile() {
        return home.resolve(keyFile);
    }

    Duration failureTimeout() {
        return failureTimeout;
    }
}
