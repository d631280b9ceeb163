<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS over a radio that carries no multicast. Load it beside cyclonedds_flight.xml at
     both ends, each with the other's address in UAV_PEER. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <AllowMulticast>false</AllowMulticast>
    </General>
    <Discovery>
      <ParticipantIndex>auto</ParticipantIndex>
      <MaxAutoParticipantIndex>30</MaxAutoParticipantIndex>
      <Peers>
        <Peer Address="localhost"/>
        <Peer Address="${UAV_PEER}"/>
      </Peers>
    </Discovery>
  </Domain>
</CycloneDDS>
