package org.pawl.onos;

import org.pawl.orchestrator.admission.Chains;
import org.pawl.orchestrator.admission.Inventory;

/** What REST and the commands use. It works on every instance of ONOS, leading or not. */
public interface ChainService {
    Chains chains();

    Inventory inventory();

    Views views();
}
