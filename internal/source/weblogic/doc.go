// Package weblogic reads and writes the XML in which WebLogic exports JMS
// messages, and browses live destinations through Jolokia.
//
// [Read] and [Writer] stream an export. A [Server] lists and browses the
// destinations that one Jolokia agent can see. No real WebLogic server was
// available to check any of this: docs/development.md says what was.
package weblogic

// maxMessageXML bounds the XML of one message. It has room for the largest
// body of an archive in base64.
const maxMessageXML = 48 << 20

// The local names of the export's own elements. Manuals disagree about the
// namespace, so reading ignores it.
const (
	exportElement      = "JMSMessageExport"
	messageElement     = "WLJMSMessage"
	headerElement      = "Header"
	propertiesElement  = "Properties"
	propertyElement    = "property"
	destinationElement = "Destination"
	bodyElement        = "Body"
	entryElement       = "name-value"

	prefix    = "mes"
	namespace = "http://www.bea.com/WLS/JMS/Message"
)
