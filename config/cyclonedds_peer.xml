<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS over a radio that carries no multicast, with the other end's address in UAV_PEER.
     Our own processes add this to cyclonedds_flight.xml. Tools such as `ros2 topic` load it alone. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <Discovery>
      <ParticipantIndex>auto</ParticipantIndex>
      <MaxAutoParticipantIndex>30</MaxAutoParticipantIndex>
      <Peers>
        <Peer Address="${UAV_PEER:-127.0.0.1}"/>
      </Peers>
    </Discovery>
  </Domain>
</CycloneDDS>
