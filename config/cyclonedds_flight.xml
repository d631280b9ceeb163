<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS in flight. By itself this keeps a process, such as the camera's driver, on loopback,
     which no radio can take away. Our own processes add the network's interfaces as they start. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <Interfaces>
        <!-- One interface without multicast would switch it off for all. -->
        <NetworkInterface name="lo" multicast="true"/>
      </Interfaces>
      <!-- For discovery alone: multicast frames would flood the radio. -->
      <AllowMulticast>spdp</AllowMulticast>
    </General>
    <Discovery>
      <ParticipantIndex>auto</ParticipantIndex>
      <MaxAutoParticipantIndex>30</MaxAutoParticipantIndex>
      <Peers>
        <Peer Address="127.0.0.1"/>
      </Peers>
    </Discovery>
    <Internal>
      <!-- Room for several frames. The kernel grants no more than net.core.rmem_max. -->
      <SocketReceiveBufferSize max="64MiB"/>
      <!-- More than the kernel queues for a host that does not answer, so that no write waits. -->
      <SocketSendBufferSize max="4MiB"/>
    </Internal>
  </Domain>
</CycloneDDS>
