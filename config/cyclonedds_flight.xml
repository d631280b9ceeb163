<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS in flight. Frames cross the loopback interface, so the receive buffer must hold
     several. The kernel grants no more than net.core.rmem_max; raise that to 67108864. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <Internal>
      <SocketReceiveBufferSize max="64MiB"/>
    </Internal>
  </Domain>
</CycloneDDS>
