#pragma once

#include <click/config.h>

#include <click/element.hh>
#include <set>

#include "elements/ftc/state_host.hh"

CLICK_DECLS

// Walks from a region's outputs to its inputs. It gives each middlebox element on the way its
// state, and names each other element that is not known to be harmless there or `excused`.
// Returns -1 if any is an error. The output `way_out`, if there is one, leads to no middlebox.
int survey_region(const Element& region, pawl::StateHost& host,
                  const std::set<const Element*>& excused, ErrorHandler* errh, int way_out = -1);

CLICK_ENDDECLS
