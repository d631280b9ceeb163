<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS in flight: shared memory for frames, UDP for the operator's link.
     The camera driver must load this file too, through FASTRTPS_DEFAULT_PROFILES_FILE. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!-- Its errors would go to standard output, into the JSON of `doctor`. -->
  <log>
    <use_default>FALSE</use_default>
    <consumer>
      <class>StdoutErrConsumer</class>
    </consumer>
  </log>
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>shared_memory</transport_id>
        <type>SHM</type>
        <!-- 64 MiB: ten 1080p frames. The default holds less than one. -->
        <segment_size>67108864</segment_size>
      </transport_descriptor>
      <transport_descriptor>
        <transport_id>udp</transport_id>
        <type>UDPv4</type>
        <!-- Fast DDS knows a machine by its addresses. Two processes that started under different
             ones share no memory, and their frames come this way. The kernel grants no more than
             net.core.rmem_max. -->
        <receiveBufferSize>67108864</receiveBufferSize>
        <!-- A host that does not answer must not hold a write up. -->
        <sendBufferSize>4194304</sendBufferSize>
        <non_blocking_send>true</non_blocking_send>
      </transport_descriptor>
      <!-- With this a process also announces 127.0.0.1, where it is reached when its address has gone. -->
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <interfaceWhiteList>
          <address>127.0.0.1</address>
        </interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="uav_detector" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>shared_memory</transport_id>
          <transport_id>udp</transport_id>
          <transport_id>loopback</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
