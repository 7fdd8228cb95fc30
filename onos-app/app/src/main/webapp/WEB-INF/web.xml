<?xml version="1.0" encoding="UTF-8"?>
<web-app xmlns="http://java.sun.com/xml/ns/javaee" version="2.5">
  <display-name>Pawl chains</display-name>

  <!-- ONOS's own users and roles. The servlet lets only an admin change anything. -->
  <security-constraint>
    <web-resource-collection>
      <web-resource-name>Everything</web-resource-name>
      <url-pattern>/*</url-pattern>
    </web-resource-collection>
    <auth-constraint>
      <role-name>admin</role-name>
      <role-name>viewer</role-name>
    </auth-constraint>
  </security-constraint>
  <security-role><role-name>admin</role-name></security-role>
  <security-role><role-name>viewer</role-name></security-role>
  <login-config>
    <auth-method>BASIC</auth-method>
    <realm-name>karaf</realm-name>
  </login-config>

  <servlet>
    <servlet-name>pawl</servlet-name>
    <servlet-class>org.pawl.onos.rest.RestServlet</servlet-class>
    <load-on-startup>1</load-on-startup>
  </servlet>
  <servlet-mapping>
    <servlet-name>pawl</servlet-name>
    <url-pattern>/*</url-pattern>
  </servlet-mapping>
</web-app>
