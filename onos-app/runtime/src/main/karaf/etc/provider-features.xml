<?xml version="1.0" encoding="UTF-8"?>
<!-- The provider is built here, so it stays out of the file whose bundles the build fetches.
     In deploy/ it would start whenever Karaf next looked, and a start in the middle of installing
     the boot features can crash the resolver. -->
<features xmlns="http://karaf.apache.org/xmlns/features/v1.2.0" name="pawl-provider">
  <feature name="runtime-provider" version="2.5.0" description="The OpenFlow provider">
    <feature>runtime-openflow</feature>
    <bundle>mvn:org.pawl/pawl-provider/0</bundle>
  </feature>
</features>
